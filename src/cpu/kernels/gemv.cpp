// Products with very few rows, which are bound by the bandwidth of reading the weights.

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/gemv.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// Rows of weights that are read side by side. Memory is faster with several streams than with one.
constexpr int kStreams = 4;
constexpr int64_t kGemvRows = 3;
/// The depth is processed in chunks of this size, which sizes the buffers on the stack.
constexpr int64_t kChunk = 2048;

/// Calls `body(rows)` with kStreams stored rows at a time, and adds the lanes of the vectors that
/// it leaves in `dots` to `sums`. Each stream is a stretch of neighbouring rows, so it stays
/// sequential. Spare streams repeat the last row.
template <typename Body>
HWY_INLINE void for_streams(Span columns, float* sums, const Body& body) {
  const int64_t stretch = ceil_div(columns.count, kStreams);
  for (int64_t i = 0; i < stretch; ++i) {
    int64_t rows[kStreams];
    Floats dots[kStreams];
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
      rows[s] = columns.first + std::min(i + s * stretch, columns.count - 1);
      dots[s] = splat(0);
    }
    body(rows, dots);
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) sums[i + s * stretch] += sum_of_lanes(dots[s]);
  }
}

template <typename T>
HWY_INLINE void add_dots(const float* x, const T* const (&rows)[kStreams], int64_t count,
                         Floats (&dots)[kStreams]) {
  for_vectors(count, [&](int64_t k, auto lanes) HWY_ATTR {
    const Floats input = load(x + k, lanes);
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
      dots[s] = hn::MulAdd(input, load(rows[s] + k, lanes), dots[s]);
    }
  });
}

template <typename T>
void dot_floats(const float* x, int64_t depth, const Weights& weights, Span columns, float* sums) {
  for_streams(columns, sums, [&](const auto& rows, auto& dots) HWY_ATTR {
    const T* from[kStreams];
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) from[s] = weights.row<T>(rows[s]);
    add_dots(x, from, depth, dots);
  });
}

void dot_decoded(const float* x, Span depth, const Weights& weights, Span columns, float* sums) {
  HWY_ALIGN float decoded[kStreams][kChunk + kLanes];
  for_streams(columns, sums, [&](const auto& rows, auto& dots) HWY_ATTR {
    const float* from[kStreams];
    for (int s = 0; s < kStreams; ++s) {
      decode(*weights.coded, weights.position(rows[s]) + depth.first, depth.count, decoded[s]);
      from[s] = decoded[s];
    }
    add_dots(x + depth.first, from, depth.count, dots);
  });
}

/// Dot products with scaled codes of 4 or 8 bits, in three instructions a vector. Each lane holds
/// one word of codes and masks them out in turn, without shifting; the input is reordered to match,
/// and prescaled to cancel each code's bit position.
template <int kBits>
class PackedDots {
 public:
  static bool suits(const Weights& weights) {
    const CodedWeight& coded = *weights.coded;
    if (coded.coding != CodedWeight::Coding::affine || bit_width(weights.dtype) != kBits ||
        !weights.may_skip_rounding || weights.stride == 0 || weights.stride % kCodes != 0 ||
        coded.shape.rank() < 2 || coded.shape.count() != coded.shape[0] * weights.stride ||
        coded.blocks.slice(2).count() != 1) {
      return false;
    }
    const int64_t block = weights.stride / coded.blocks[1];
    return block == weights.stride || block % kStep == 0 ||
           (block % kCodes == 0 && kStep % block == 0);
  }

  PackedDots(const float* x, Span depth) : depth_(depth) {
    for (int64_t k = 0; k < depth.count; k += kStep) {
      Floats v[kCodes];
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) {
        const int64_t at = std::min(k + i * kLanes, depth.count);
        v[i] = load(x + depth.first + at, std::min(kLanes, depth.count - at));
      }
      deinterleave(v);
      Floats total = splat(0);
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) {
        total += v[i];
        const float place = i + 1 < kCodes ? static_cast<float>(1U << (i * kBits)) : 1;
        store(v[i] * splat(1 / place), inputs_ + k + i * kLanes);
      }
      store(total, totals_ + k / kCodes);
    }
  }

  template <typename Scale>
  void add_to(const Weights& weights, Span columns, float* sums) const {
    const CodedWeight& coded = *weights.coded;
    const std::span<const Scale> scales = coded.scales.values<Scale>();
    const int64_t block_size = weights.stride / coded.blocks[1];
    const int64_t rows_in_block = coded.shape[0] / coded.blocks[0];
    const int64_t first_row = weights.first / weights.stride;
    const int64_t skipped = depth_.first / block_size;
    const int64_t blocks = ceil_div(depth_.first + depth_.count, block_size) - skipped;
    int32_t lane_blocks[kLanes];
    for (int i = 0; i < kLanes; ++i)
      lane_blocks[i] = coded.blocks[1] == 1 ? 0 : static_cast<int32_t>(i * kCodes / block_size);
    const auto spread = hn::SetTableIndices(kFloats, lane_blocks);
    // Flipping its top bit makes a signed code unsigned, and greater by half the range.
    const bool is_signed = weights.dtype == DType::int4 || weights.dtype == DType::int8;
    const auto flip = hn::Set(kWords, !is_signed ? 0U : kBits == 4 ? 0x88888888U : 0x80808080U);
    const Floats middle = splat(is_signed ? 1U << (kBits - 1U) : 0);

    HWY_ALIGN float offsets[kStreams][kChunk / kCodes + kLanes] = {};

    for_streams(columns, sums, [&](const auto& rows, auto& dots) HWY_ATTR {
      const uint32_t* words[kStreams];
      int64_t first_block[kStreams];
      RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
        words[s] = static_cast<const uint32_t*>(weights.data) +
                   (weights.position(rows[s]) + depth_.first) / kCodes;
        first_block[s] = (first_row + rows[s]) / rows_in_block * coded.blocks[1] + skipped;
        if (coded.offsets) widen(*coded.offsets, first_block[s], blocks, offsets[s]);
      }
      for_vectors(depth_.count / kCodes, [&](int64_t word, auto lanes) HWY_ATTR {
        const int64_t block = (depth_.first + word * kCodes) / block_size - skipped;
        RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
          const int64_t at = first_block[s] + block;
          const int64_t left = std::ssize(scales) - at;
          const Floats scale =
              HWY_LIKELY(left >= kLanes) ? load(&scales[at]) : load(&scales[at], left);
          const Floats zero = middle + hn::TableLookupLanes(load(offsets[s] + block), spread);
          const Floats dot = dot_words(load(words[s] + word, lanes) ^ flip, word);
          dots[s] = hn::MulAdd(hn::NegMulAdd(zero, load(totals_ + word), dot),
                               hn::TableLookupLanes(scale, spread), dots[s]);
        }
      });
    });
  }

 private:
  static constexpr int64_t kCodes = 32 / kBits;
  static constexpr int64_t kStep = kCodes * kLanes;
  static constexpr Tag<uint32_t> kWords{};

  HWY_INLINE Floats dot_words(hn::Vec<Tag<uint32_t>> words, int64_t word) const {
    const auto number = [](auto code)
                            HWY_ATTR { return hn::ConvertTo(kFloats, hn::BitCast(kInts, code)); };
    const float* inputs = inputs_ + word * kCodes;
    Floats dot = number(hn::ShiftRight<32 - kBits>(words)) * load(inputs + kStep - kLanes);
    RUSSET_UNROLL for (int i = 0; i < kCodes - 1; ++i) {
      const auto mask = hn::Set(kWords, ((1U << kBits) - 1) << (i * kBits));
      dot = hn::MulAdd(number(words & mask), load(inputs + i * kLanes), dot);
    }
    return dot;
  }

  HWY_ALIGN float inputs_[kChunk];
  /// For each word of codes, the sum of the inputs that it multiplies.
  HWY_ALIGN float totals_[kChunk / kCodes];
  Span depth_;
};

template <int kBits>
void dot_packed(const float* x, Span depth, const Weights& weights, Span columns, float* sums) {
  const PackedDots<kBits> dots(x, depth);
  if (weights.coded->scales.dtype() == DType::fp16) {
    dots.template add_to<Half>(weights, columns, sums);
  } else {
    dots.template add_to<float>(weights, columns, sums);
  }
}

void dot(const float* x, int64_t depth, const Weights& weights, Span columns, float* sums) {
  if (weights.coded == nullptr) {
    const auto dot_all = weights.dtype == DType::fp16 ? dot_floats<Half> : dot_floats<float>;
    return dot_all(x, depth, weights, columns, sums);
  }
  const auto dot_chunk = PackedDots<4>::suits(weights)   ? dot_packed<4>
                         : PackedDots<8>::suits(weights) ? dot_packed<8>
                                                         : dot_decoded;
  for (int64_t k = 0; k < depth; k += kChunk) {
    dot_chunk(x, {k, std::min(kChunk, depth - k)}, weights, columns, sums);
  }
}

}  // namespace

bool suits_gemv(const Product& product) {
  const Offsets& depth = product.inputs.depth;
  const Weights& weights = product.weights;
  const bool is_cheap_to_reread =
      weights.coded == nullptr || PackedDots<4>::suits(weights) || PackedDots<8>::suits(weights);
  const int64_t most_rows = is_cheap_to_reread ? kGemvRows : 1;
  return product.rows <= most_rows && product.arithmetic == Arithmetic::floats &&
         weights.transposed && depth.table == nullptr && depth.stride == 1;
}

void gemv(const Product& product, Span columns) {
  for (int64_t row = 0; row < product.rows; ++row) {
    HWY_ALIGN float sums[kGemvColumns] = {};
    const float* x = static_cast<const float*>(product.inputs.data) + product.inputs.rows[row];
    dot(x, product.depth, product.weights, columns, sums);
    apply_epilogue(EpilogueKernel(product.epilogue), {row, 1}, columns, sums, kGemvColumns);
  }
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
