#pragma once

#include <optional>

#include "ops/slice.h"
#include "russet/tensor.h"

namespace russet::ops {

/// Elements of a buffer, seen as a tensor without being copied. Along each axis, position `i` lies
/// at `i / repeats * stride`, which lets a group of query heads share one head of a cache. None of
/// this allocates.
struct StridedView {
  Shape shape;
  /// Zero along axes of size 1.
  Shape strides;
  Shape repeats;
  int64_t offset = 0;

  StridedView(const Shape& sizes, const Shape& steps);
  explicit StridedView(const Shape& sizes) : StridedView(sizes, sizes.strides()) {}

  // These give nothing if only a copy could do it. The view must not be empty.
  std::optional<StridedView> sliced(const Slice& slice) const;
  std::optional<StridedView> reshaped(const Shape& target) const;
  std::optional<StridedView> tiled(const Shape& counts) const;
  StridedView transposed(const Shape& permutation) const;

  /// The same elements in the same order, with each repeated axis seen as two.
  StridedView without_repeats() const;
  MutableTensorView in(void* buffer, DType dtype) const;

  /// Where a matrix on the last two axes starts. They are numbered row-major in `stack`, to which
  /// the other axes broadcast.
  int64_t matrix_start(const Shape& stack, int64_t index) const;
};

}  // namespace russet::ops
