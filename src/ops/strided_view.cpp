#include "ops/strided_view.h"

#include "base/convert.h"

namespace russet::ops {
namespace {

/// The longest evenly spaced stretches of a view, outermost first.
struct Stretches {
  Shape sizes;
  Shape strides;

  void add(int64_t size, int64_t stride) {
    if (size == 1) return;
    const int last = sizes.rank() - 1;
    if (last >= 0 && strides[last] == size * stride) {
      sizes[last] *= size;
      strides[last] = stride;
    } else {
      sizes.push_back(size);
      strides.push_back(stride);
    }
  }

  /// Takes `count` positions from the innermost, and returns their stride.
  std::optional<int64_t> take(int64_t count) {
    const int last = sizes.rank() - 1;
    if (sizes[last] % count != 0) return std::nullopt;
    const int64_t stride = strides[last];
    sizes[last] /= count;
    strides[last] *= count;
    if (sizes[last] == 1) {
      sizes.erase(last);
      strides.erase(last);
    }
    return stride;
  }
};

}  // namespace

StridedView::StridedView(const Shape& sizes, const Shape& steps)
    : shape(sizes), strides(steps), repeats(Shape::filled(sizes.rank(), 1)) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
}

std::optional<StridedView> StridedView::sliced(const Slice& slice) const {
  StridedView view = *this;
  view.shape = slice.size;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    view.offset += slice.start[axis] / repeats[axis] * strides[axis];
    if (slice.size[axis] == 1) {
      view.strides[axis] = 0;
      view.repeats[axis] = 1;
    } else if (repeats[axis] == 1) {
      view.strides[axis] *= slice.step[axis];
    } else if (slice.size[axis] != shape[axis] || slice.step[axis] != 1) {
      return std::nullopt;
    }
  }
  return view;
}

std::optional<StridedView> StridedView::reshaped(const Shape& target) const {
  Stretches left;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    left.add(shape[axis] / repeats[axis], strides[axis]);
    left.add(repeats[axis], 0);
  }
  StridedView view(target, target);
  view.offset = offset;
  int expanded_rank = target.rank();
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    const int64_t innermost = left.sizes.back();
    if (left.strides.back() == 0 && innermost < target[axis] && target[axis] % innermost == 0) {
      left.take(view.repeats[axis] = innermost);
      ++expanded_rank;
    }
    const std::optional<int64_t> stride = left.take(target[axis] / view.repeats[axis]);
    if (!stride || expanded_rank > Shape::kMaxRank) return std::nullopt;
    view.strides[axis] = *stride;
  }
  return view;
}

std::optional<StridedView> StridedView::tiled(const Shape& counts) const {
  StridedView view = *this;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (counts[axis] == 1) continue;
    if (shape[axis] != 1 || counts[axis] < 1) return std::nullopt;
    view.shape[axis] = counts[axis];
  }
  return view;
}

StridedView StridedView::transposed(const Shape& permutation) const {
  StridedView view = *this;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto from = static_cast<int>(permutation[axis]);
    view.shape[axis] = shape[from];
    view.strides[axis] = strides[from];
    view.repeats[axis] = repeats[from];
  }
  return view;
}

StridedView StridedView::without_repeats() const {
  StridedView view = *this;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (repeats[axis] == 1) continue;
    view.shape[axis] /= repeats[axis];
    view.shape.insert(axis + 1, repeats[axis]);
    view.strides.insert(axis + 1, 0);
  }
  view.repeats = Shape::filled(view.shape.rank(), 1);
  return view;
}

MutableTensorView StridedView::in(void* buffer, DType dtype) const {
  const StridedView plain = without_repeats();
  return {static_cast<std::byte*>(buffer) + byte_size(dtype, offset), dtype, plain.shape,
          plain.strides};
}

int64_t StridedView::matrix_start(const Shape& stack, int64_t index) const {
  int64_t start = offset;
  for (int axis = shape.rank() - 3, of_stack = stack.rank() - 1; axis >= 0; --axis, --of_stack) {
    start += index % stack[of_stack] / repeats[axis] * strides[axis];
    index /= stack[of_stack];
  }
  return start;
}

}  // namespace russet::ops
