#include "cpu/kernels/coded_weight.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"

namespace russet::kernels {
namespace {

/// A run that starts at the position `first` of a weight, in its block `first_block`.
struct Segment : BlockRun {
  int64_t first;
  int64_t first_block;
};

/// The longest segment from `first`, up to `limit` elements.
Segment segment_from(const Shape& shape, const Shape& blocks, int64_t first, int64_t limit) {
  int axis = shape.rank() - 1;
  int64_t inner = 1;
  for (; axis > 0 && blocks[axis] == 1; --axis) inner *= shape[axis];
  const int64_t row_length = shape[axis] * inner;
  const int64_t block_size = row_length / blocks[axis];
  const int64_t column = first % row_length;

  int64_t block = column / block_size;
  int64_t blocks_within = blocks[axis];
  for (int64_t row = first / row_length; --axis >= 0; row /= shape[axis]) {
    block += row % shape[axis] / (shape[axis] / blocks[axis]) * blocks_within;
    blocks_within *= blocks[axis];
  }
  return {{std::min(limit, row_length - column), block_size, column % block_size}, first, block};
}

void scale(const CodedWeight& weight, const Segment& segment, float* out) {
  const Scaling& scaling = *weight.scaling;
  float scales[kUnpackRun];
  float offsets[kUnpackRun];
  widen(scaling.scales, segment.first_block, segment.blocks(), scales);
  if (scaling.offsets) {
    widen(*scaling.offsets, segment.first_block, segment.blocks(), offsets);
  } else {
    std::fill_n(offsets, segment.blocks(), 0.0F);
  }
  // For an fp16 weight each step rounds to fp16, except the subtraction of an fp32 offset.
  const bool half = weight.dtype == DType::fp16;
  shift_and_scale(out, segment, offsets, scales,
                  {half && scaling.offsets && scaling.offsets->dtype() == DType::fp16, half});
}

/// Decodes vectors that lie side by side in memory.
void copy_vectors(const CodedWeight& weight, const float* table, int64_t first, int64_t count,
                  float* out) {
  const int64_t size = weight.palette->vector_size;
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
  const int64_t size = weight.palette->vector_size;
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

void look_up_segment(const CodedWeight& weight, const Segment& segment, const float* tables,
                     int64_t table_size, float* out) {
  if (weight.palette->vector_size == 1) {
    uint8_t codes[kUnpackRun];
    unpack(weight.codes, segment.first, segment.count, codes);
    return look_up(codes, segment, tables, table_size, out);
  }
  const int64_t inner = weight.shape.slice(weight.palette->vector_axis + 1).count();
  segment.for_blocks([&](int64_t block, int64_t begin, int64_t end) {
    const float* table = tables + block * table_size;
    const int64_t first = segment.first + begin;
    if (inner == 1) return copy_vectors(weight, table, first, end - begin, out + begin);
    pick_components(weight, table, inner, first, end - begin, out + begin);
  });
}

void look_up_run(const CodedWeight& weight, int64_t first, int64_t count, float* out) {
  const Palette& palette = *weight.palette;
  const CodedWeight& stored = *palette.tables;
  const int64_t table_size = palette.vector_size << bit_width(weight.codes.dtype());
  const bool is_ready = stored.is_plain() && stored.codes.dtype() == DType::fp32;
  float decoded[Palette::kMaxCodedTable];
  for (int64_t done = 0; done < count;) {
    Segment segment = segment_from(weight.shape, palette.blocks, first + done, count - done);
    const int64_t start = segment.first_block * table_size;
    if (!is_ready) {
      const int64_t most_tables = Palette::kMaxCodedTable / table_size;
      segment.count = std::min(segment.count, most_tables * segment.block_size - segment.skipped);
      decode(stored, start, segment.blocks() * table_size, decoded);
    }
    look_up_segment(weight, segment,
                    is_ready ? stored.codes.values<float>().data() + start : decoded, table_size,
                    out + done);
    done += segment.count;
  }
}

void scale_run(const CodedWeight& weight, int64_t first, int64_t count, float* out) {
  for (int64_t done = 0; done < count;) {
    const Segment segment =
        segment_from(weight.shape, weight.scaling->blocks, first + done, count - done);
    scale(weight, segment, out + done);
    done += segment.count;
  }
}

}  // namespace

void decode(const CodedWeight& weight, int64_t first, int64_t count, float* out) {
  if (weight.is_plain()) return widen(weight.codes, first, count, out);
  for (int64_t done = 0; done < count; done += kUnpackRun) {
    const int64_t run = std::min(count - done, kUnpackRun);
    if (weight.palette) {
      look_up_run(weight, first + done, run, out + done);
    } else {
      widen(weight.codes, first + done, run, out + done);
    }
    if (weight.scaling) scale_run(weight, first + done, run, out + done);
  }
}

}  // namespace russet::kernels
