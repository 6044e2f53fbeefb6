#include "ops/slice.h"

#include <algorithm>
#include <cstdlib>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace russet::ops {
namespace {

int64_t from_start(int64_t index, int64_t size) { return index < 0 ? index + size : index; }

Slice cropped_slice(const Call& call) {
  const Shape shape = call.shape("x");
  require(shape.rank() >= 3, "'x' must have a rank of at least 3, not the shape {}", shape);
  Slice slice = Slice::whole(shape);
  int axis = shape.rank() - 2;
  for (const std::string_view parameter : {"crop_height", "crop_width"}) {
    const Shape crop = per_axis(call, parameter, 2);
    require(crop.is_fixed() && checked_add(crop[0], crop[1]) <= shape[axis],
            "cannot crop {} and {} from a size of {}", crop[0], crop[1], shape[axis]);
    slice = slice.along(axis, crop[0], shape[axis] - crop[0] - crop[1]);
    ++axis;
  }
  return slice;
}

}  // namespace

Slice Slice::whole(const Shape& shape) {
  return {Shape::filled(shape.rank(), 0), Shape::filled(shape.rank(), 1), shape};
}

Slice Slice::along(int axis, int64_t first, int64_t count, int64_t stride) const {
  Slice slice = *this;
  slice.start[axis] = first;
  slice.size[axis] = count;
  // A stride that is never taken may be too large to multiply by.
  slice.step[axis] = count > 1 ? stride : 1;
  return slice;
}

Shape per_axis(const Call& call, std::string_view parameter, int rank, int64_t fallback) {
  return Shape(call.integers(parameter, rank, fallback));
}

Slicer::Slicer(const Call& call)
    : stride_(per_axis(call, "stride", call.shape("x").rank(), 1)),
      begin_mask_(per_axis(call, "begin_mask", stride_.rank())),
      end_mask_(per_axis(call, "end_mask", stride_.rank())),
      squeeze_mask_(per_axis(call, "squeeze_mask", stride_.rank())) {}

Slice Slicer::slice(const Shape& shape, const Shape& begin, const Shape& end) const {
  Slice slice = Slice::whole(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape[axis];
    const int64_t stride = stride_[axis];
    if (squeeze_mask_[axis] != 0) {
      const int64_t index = begin_mask_[axis] != 0 ? 0 : begin[axis];
      require(-size <= index && index < size, "the index {} is out of range for a size of {}",
              index, size);
      slice = slice.along(axis, from_start(index, size), 1);
      continue;
    }
    require(stride != 0, "the stride of axis {} is 0", axis);
    // The two ends of the axis, in the direction of travel.
    const int64_t from = stride > 0 ? 0 : size - 1;
    const int64_t to = stride > 0 ? size : -1;
    const auto bound = [&](int64_t index) {
      return std::clamp(from_start(index, size), std::min(from, to), std::max(from, to));
    };
    const int64_t first = begin_mask_[axis] != 0 ? from : bound(begin[axis]);
    const int64_t last = end_mask_[axis] != 0 ? to : bound(end[axis]);
    const int64_t distance = std::max<int64_t>(stride > 0 ? last - first : first - last, 0);
    slice = slice.along(axis, first, ceil_div(distance, std::abs(stride)), stride);
  }
  return slice;
}

Shape Slicer::sliced_shape(const Slice& slice) const {
  Shape shape;
  for (int axis = 0; axis < slice.size.rank(); ++axis) {
    if (squeeze_mask_[axis] == 0) shape.push_back(slice.size[axis]);
  }
  return shape;
}

Slice sized_slice(const Shape& shape, const Shape& begin, const Shape& size) {
  Slice slice = Slice::whole(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t first = from_start(begin[axis], shape[axis]);
    const int64_t count = size[axis] == -1 ? shape[axis] - first : size[axis];
    require(first >= 0 && count >= 0 && count <= shape[axis] - first,
            "{} elements from {} do not fit axis {} of the shape {}", size[axis], begin[axis], axis,
            shape);
    slice = slice.along(axis, first, count);
  }
  return slice;
}

Slice slice_of(const Call& call) {
  if (call.op().type == "crop") return cropped_slice(call);
  const Shape shape = call.shape("x");
  const Shape begin = per_axis(call, "begin", shape.rank());
  return call.op().type == "slice_by_size"
             ? sized_slice(shape, begin, per_axis(call, "size", shape.rank()))
             : Slicer(call).slice(shape, begin, per_axis(call, "end", shape.rank()));
}

}  // namespace russet::ops
