#pragma once

#include "ops/call.h"

namespace russet::ops {

/// The elements `start + i * step` for i in [0, size), along each axis of a tensor.
struct Slice {
  Shape start;
  Shape step;
  Shape size;

  static Slice whole(const Shape& shape);
  /// This slice with one axis changed.
  Slice along(int axis, int64_t first, int64_t count, int64_t stride = 1) const;
};

/// One integer for each of `rank` axes, or `fallback` for each if the parameter is not bound.
Shape per_axis(const Call& call, std::string_view parameter, int rank, int64_t fallback = 0);

/// The strides and masks with which slice_by_index and slice_update index `x`, as NumPy would.
class Slicer {
 public:
  explicit Slicer(const Call& call);

  /// `shape` has the rank of `x`.
  Slice slice(const Shape& shape, const Shape& begin, const Shape& end) const;
  /// The shape of what a slice selects, which lacks the squeezed axes.
  Shape sliced_shape(const Slice& slice) const;

 private:
  Shape stride_;
  Shape begin_mask_;
  Shape end_mask_;
  Shape squeeze_mask_;
};

/// What slice_by_size selects.
Slice sized_slice(const Shape& shape, const Shape& begin, const Shape& size);

/// What slice_by_index, slice_by_size or crop selects from `x`.
Slice slice_of(const Call& call);

}  // namespace russet::ops
