#include "cpu/kernels/weights.h"

namespace russet::kernels {
namespace {

struct MatrixBlocks {
  int64_t rows_each;
  int64_t across;
};

/// The blocks of a tensor as those of a matrix with rows of `length`, if they are rectangles there
/// and keep their numbers.
std::optional<MatrixBlocks> as_matrix(const Shape& shape, const Shape& blocks, int64_t length) {
  const int64_t rows = shape.count() / length;
  if (blocks.count() == 1) return MatrixBlocks{rows, 1};
  int axis = 0;
  while (axis < shape.rank() && (shape.slice(axis).count() > length || shape[axis] == 1)) ++axis;
  if (axis == shape.rank() || shape.slice(axis).count() != length ||
      blocks.slice(axis + 1).count() != 1) {
    return {};
  }
  for (int outer = 0; outer + 1 < axis; ++outer) {
    if (blocks[outer] != shape[outer] && blocks.slice(outer + 1).count() != 1) return {};
  }
  return MatrixBlocks{rows / blocks.slice(0, axis).count(), blocks[axis]};
}

}  // namespace

std::optional<RowCoding> row_coding(const CodedWeight& weight, int64_t length) {
  const int64_t together = RowCoding::codes_per_lane(bit_width(weight.codes.dtype()));
  if (is_float(weight.codes.dtype()) || length <= 0 || length > RowCoding::kMaxLength ||
      length % together != 0 || weight.shape.count() % length != 0) {
    return {};
  }
  RowCoding coding;
  if (weight.palette) {
    const auto tables = as_matrix(weight.shape, weight.palette->blocks, length);
    const bool has_offsets = weight.scaling && weight.scaling->offsets;
    if (!tables || tables->across != 1 || weight.palette->vector_size != 1 || has_offsets)
      return {};
    coding.rows_per_table = tables->rows_each;
  }
  if (weight.scaling) {
    const auto scales = as_matrix(weight.shape, weight.scaling->blocks, length);
    if (!scales || scales->across > RowCoding::kMaxScales ||
        length / scales->across % together != 0) {
      return {};
    }
    coding.rows_per_scale = scales->rows_each;
    coding.scales_per_row = scales->across;
  }
  return coding;
}

}  // namespace russet::kernels
