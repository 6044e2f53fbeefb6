#include "cpu/kernels/coded_weight.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"

namespace russet::kernels {
namespace {

/// Neighbouring elements whose blocks are numbered consecutively.
struct Segment {
  int64_t first;
  int64_t count;
  int64_t first_block;
  /// The consecutive elements in a block, and how many of the first block's come before `first`.
  int64_t block_size;
  int64_t skipped;

  int64_t blocks() const { return ceil_div(skipped + count, block_size); }

  /// Calls `visit(block, begin, end)`, with all three counted from the start of the segment.
  template <typename Visit>
  void for_blocks(const Visit& visit) const {
    for (int64_t block = 0, begin = 0; begin < count; ++block) {
      const int64_t end = std::min(count, (block + 1) * block_size - skipped);
      visit(block, begin, end);
      begin = end;
    }
  }
};

/// The longest segment from `first`, up to `limit` elements.
Segment segment_from(const CodedWeight& weight, int64_t first, int64_t limit) {
  int axis = weight.shape.rank() - 1;
  int64_t inner = 1;
  for (; axis > 0 && weight.blocks[axis] == 1; --axis) inner *= weight.shape[axis];
  const int64_t row_length = weight.shape[axis] * inner;
  const int64_t block_size = row_length / weight.blocks[axis];
  const int64_t column = first % row_length;

  int64_t block = column / block_size;
  int64_t blocks_within = weight.blocks[axis];
  for (int64_t row = first / row_length; --axis >= 0; row /= weight.shape[axis]) {
    block += row % weight.shape[axis] / (weight.shape[axis] / weight.blocks[axis]) * blocks_within;
    blocks_within *= weight.blocks[axis];
  }
  return {first, std::min(limit, row_length - column), block, block_size, column % block_size};
}

void decode_affine(const CodedWeight& weight, const Segment& segment, float* out) {
  float scales[kUnpackRun];
  float offsets[kUnpackRun];
  widen(weight.codes, segment.first, segment.count, out);
  widen(weight.scales, segment.first_block, segment.blocks(), scales);
  if (weight.offsets) {
    widen(*weight.offsets, segment.first_block, segment.blocks(), offsets);
  } else {
    std::fill_n(offsets, segment.blocks(), 0.0F);
  }
  // For an fp16 weight each step rounds to fp16, except the subtraction of an fp32 offset.
  const bool half = weight.dtype == DType::fp16;
  const Rounding rounding = {half && weight.offsets && weight.offsets->dtype() == DType::fp16,
                             half};
  if (segment.block_size == 1) {
    return shift_and_scale(out, segment.count, offsets, scales, rounding);
  }
  segment.for_blocks([&](int64_t block, int64_t begin, int64_t end) {
    shift_and_scale(out + begin, end - begin, offsets[block], scales[block], rounding);
  });
}

/// Decodes vectors that lie side by side in memory.
void copy_vectors(const CodedWeight& weight, const float* table, int64_t first, int64_t count,
                  float* out) {
  const int64_t size = weight.vector_size;
  uint8_t codes[kUnpackRun];
  unpack(weight.codes, first / size, ceil_div(first % size + count, size), codes);
  const uint8_t* code = codes;
  for (int64_t i = 0, component = first % size; i < count; ++code, component = 0) {
    while (component < size && i < count) out[i++] = table[*code * size + component++];
  }
}

/// Decodes vectors whose components are `inner` apart. Within a run of that length, the codes are
/// neighbours and the component is the same.
void pick_components(const CodedWeight& weight, const float* table, int64_t inner, int64_t first,
                     int64_t count, float* out) {
  const int64_t size = weight.vector_size;
  uint8_t codes[kUnpackRun];
  for (int64_t done = 0; done < count;) {
    const int64_t run = (first + done) / inner;
    const int64_t column = (first + done) % inner;
    const int64_t length = std::min(count - done, inner - column);
    unpack(weight.codes, run / size * inner + column, length, codes);
    const float* components = table + run % size;
    for (int64_t i = 0; i < length; ++i) out[done++] = components[codes[i] * size];
  }
}

void decode_palette(const CodedWeight& weight, const Segment& segment, float* out) {
  const int64_t table_size = weight.table.shape()[1] * weight.vector_size;
  const float* tables = weight.table.values<float>().data() + segment.first_block * table_size;
  if (weight.vector_size == 1) {
    uint8_t codes[kUnpackRun];
    unpack(weight.codes, segment.first, segment.count, codes);
    return segment.for_blocks([&](int64_t block, int64_t begin, int64_t end) {
      look_up(codes + begin, end - begin, tables + block * table_size, table_size, out + begin);
    });
  }
  const int64_t inner = weight.shape.slice(weight.vector_axis + 1).count();
  segment.for_blocks([&](int64_t block, int64_t begin, int64_t end) {
    const float* table = tables + block * table_size;
    const int64_t first = segment.first + begin;
    if (inner == 1) return copy_vectors(weight, table, first, end - begin, out + begin);
    pick_components(weight, table, inner, first, end - begin, out + begin);
  });
}

}  // namespace

void decode(const CodedWeight& weight, int64_t first, int64_t count, float* out) {
  if (weight.coding == CodedWeight::Coding::plain) return widen(weight.codes, first, count, out);
  for (int64_t done = 0; done < count;) {
    const Segment segment = segment_from(weight, first + done, std::min(count - done, kUnpackRun));
    if (weight.coding == CodedWeight::Coding::affine) {
      decode_affine(weight, segment, out + done);
    } else {
      decode_palette(weight, segment, out + done);
    }
    done += segment.count;
  }
}

}  // namespace russet::kernels
