// Packs scaled integers. Whole words of codes are transposed, which moves a fraction of the bytes
// that their floats would, and each lane then decodes its own column.

#include <algorithm>

#include "cpu/kernels/unpack.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/pack_codes.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// A word holds at least four codes, all of one block.
constexpr int64_t kMaxWords = kMaxPackDepth / 4;

/// Writes the scales or offsets of some blocks of each column, as a panel.
void gather_blocks(const Tensor& stored, const Weights& weights, Span blocks, Span columns,
                   float* panel) {
  const RowCoding& coding = *weights.row_coding;
  const int64_t padded = round_up(blocks.count, kPackStep);
  HWY_ALIGN float rows[kTileColumns * kMaxWords];
  for (int64_t c = 0; c < columns.count; ++c) {
    const int64_t row = weights.first / weights.stride + columns.first + c;
    const int64_t first = row / coding.rows_per_scale * coding.scales_per_row + blocks.first;
    // Whole vectors are faster to read, where the tensor has them.
    widen(stored, first, std::min(padded, stored.count() - first), rows + c * padded);
  }
  transpose_words(rows, padded, columns.count, padded, panel);
}

template <int kBits, bool kSigned>
HWY_INLINE Floats code_at(Ints words, int index) {
  if constexpr (kSigned) {
    const Ints top = hn::ShiftLeftSame(words, 32 - kBits - index * kBits);
    return hn::ConvertTo(kFloats, hn::ShiftRight<32 - kBits>(top));
  } else {
    const Ints bottom = hn::ShiftRightSame(words, index * kBits);
    return hn::ConvertTo(kFloats, bottom & hn::Set(kInts, (1 << kBits) - 1));
  }
}

template <int kBits, bool kSigned, typename T>
void decode_panel(const Weights& weights, Span depth, Span columns, T* panel) {
  constexpr int kCodes = 32 / kBits;
  const Scaling& scaling = *weights.coded->scaling;
  const int64_t block_size = weights.stride / weights.row_coding->scales_per_row;
  const int64_t first_block = depth.first / block_size;
  const Span blocks = {first_block, ceil_div(depth.first + depth.count, block_size) - first_block};
  HWY_ALIGN float words[kMaxWords * kTileColumns];
  HWY_ALIGN float scales[kMaxWords * kTileColumns];
  HWY_ALIGN float offsets[kMaxWords * kTileColumns];
  const int64_t first_word = (weights.position(columns.first) + depth.first) / kCodes;
  transpose_words(static_cast<const float*>(weights.data) + first_word, weights.stride / kCodes,
                  columns.count, depth.count / kCodes, words);
  gather_blocks(scaling.scales, weights, blocks, columns, scales);
  const bool has_offsets = scaling.offsets.has_value();
  if (has_offsets) gather_blocks(*scaling.offsets, weights, blocks, columns, offsets);

  const bool rounds = sizeof(T) == sizeof(float) && weights.coded->dtype == DType::fp16;
  for (int64_t c = 0; c < columns.count; c += kLanes) {
    int64_t block = 0;
    int64_t left = block_size - depth.first % block_size;
    for (int64_t word = 0; word < depth.count / kCodes; ++word, left -= kCodes) {
      if (left == 0) {
        block += kTileColumns;
        left = block_size;
      }
      const Ints codes = hn::BitCast(kInts, load(words + word * kTileColumns + c));
      const Floats scale = load(scales + block + c);
      Floats v[kCodes][1];
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) v[i][0] = code_at<kBits, kSigned>(codes, i);
      if (has_offsets)
        for_each_vector(v, [&](Floats& x) HWY_ATTR { x -= load(offsets + block + c); });
      for_each_vector(v, [&](Floats& x) HWY_ATTR { x *= scale; });
      if (rounds) for_each_vector(v, [](Floats& x) HWY_ATTR { x = round_to_half(x); });
      T* const to = panel + word * kCodes * kTileColumns + c;
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) store(v[i][0], to + i * kTileColumns);
    }
  }
}

template <typename T>
void pack_as(const Weights& weights, Span depth, Span columns, T* panel) {
  switch (weights.dtype) {
    case DType::int4: return decode_panel<4, true>(weights, depth, columns, panel);
    case DType::uint4: return decode_panel<4, false>(weights, depth, columns, panel);
    case DType::int8: return decode_panel<8, true>(weights, depth, columns, panel);
    default: return decode_panel<8, false>(weights, depth, columns, panel);
  }
}

}  // namespace

bool suits_pack_codes(const Weights& weights, Span depth) {
  const CodedWeight* coded = weights.coded;
  if (!weights.row_coding || coded == nullptr || coded->palette || !coded->scaling) return false;
  const int64_t codes = RowCoding::codes_per_lane(bit_width(weights.dtype));
  const auto& offsets = coded->scaling->offsets;
  // The difference from a float offset may have to be rounded.
  return !(offsets && is_float(offsets->dtype())) && depth.first % codes == 0 &&
         depth.count % codes == 0 && weights.first % weights.stride == 0 &&
         reinterpret_cast<uintptr_t>(weights.data) % sizeof(float) == 0;
}

void pack_codes(const Weights& weights, Span depth, Span columns, float* panel) {
  pack_as(weights, depth, columns, panel);
}

void pack_codes(const Weights& weights, Span depth, Span columns, Half* panel) {
  pack_as(weights, depth, columns, panel);
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
