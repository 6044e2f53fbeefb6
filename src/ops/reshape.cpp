#include "ops/reshape.h"

#include <algorithm>

#include "base/fail.h"
#include "ops/call.h"

namespace russet::ops {

Shape reshaped_shape(const Shape& from, Shape requested) {
  // A computed shape has a true 0 wherever the tensor that it was made for is empty.
  if (from.count() == 0 && requested.is_fixed() && requested.count() == 0) return requested;
  int inferred = -1;
  for (int axis = 0; axis < requested.rank(); ++axis) {
    if (requested[axis] == 0) {
      const int source = axis + from.rank() - requested.rank();
      requested[axis] = source >= 0 ? from[source] : 1;
    } else if (requested[axis] == -1) {
      require(inferred < 0, "only one size in 'shape' may be -1");
      inferred = axis;
    }
  }
  if (inferred >= 0) {
    Shape rest = requested;
    rest.erase(inferred);
    const int64_t count = std::max<int64_t>(rest.count(), 1);
    if (from.count() % count == 0) requested[inferred] = from.count() / count;
  }
  require(requested.is_fixed() && requested.count() == from.count(), "cannot reshape {} to {}",
          from, requested);
  return requested;
}

Shape expanded_shape(const Shape& from, const Shape& axes) {
  Shape shape = Shape::filled(from.rank() + axes.rank(), Shape::kUnknown);
  for (const int64_t axis : axes) {
    int64_t& size = shape[normalize_axis(axis, shape.rank())];
    require(size != 1, "'axes' names the axis {} twice", axis);
    size = 1;
  }
  for (int axis = 0, next = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == Shape::kUnknown) shape[axis] = from[next++];
  }
  return shape;
}

Shape squeezed_shape(const Shape& from, const Shape& axes) {
  Shape named = Shape::filled(from.rank(), 0);
  for (const int64_t axis : axes) named[normalize_axis(axis, from.rank())] = 1;
  Shape shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (named[axis] == 0 || from[axis] != 1) shape.push_back(from[axis]);
  }
  return shape;
}

}  // namespace russet::ops
