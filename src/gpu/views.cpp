#include "gpu/views.h"

#include <algorithm>

#include "ops/axes.h"

namespace russet::gpu {

MovingView MovingView::of(const View& view) {
  ops::StridedView place(view.shape, view.strides);
  place.offset = view.offset;
  return {view.region, view.storage, place, [place](backend::Arguments) { return place; }};
}

View MovingView::at(const ops::StridedView& place) const {
  const ops::StridedView plain = place.without_repeats();
  return {region, storage, plain.shape, plain.strides, plain.offset};
}

bool is_row_major(const View& view) {
  const Shape plain = view.shape.strides();
  for (int axis = 0; axis < plain.rank(); ++axis) {
    if (view.shape[axis] != 1 && view.strides[axis] != plain[axis]) return false;
  }
  return true;
}

View broadcast(View view, const Shape& shape) {
  while (view.shape.rank() < shape.rank()) {
    view.shape.insert(0, 1);
    view.strides.insert(0, 0);
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (view.shape[axis] != shape[axis]) view.strides[axis] = 0;
  }
  view.shape = shape;
  return view;
}

View sliced(View view, const ops::Slice& slice) {
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    view.offset += slice.start[axis] * view.strides[axis];
    view.strides[axis] *= slice.size[axis] > 1 ? slice.step[axis] : 0;
  }
  view.shape = slice.size;
  return view;
}

View with_axes(const View& view, const Shape& axes) {
  View chosen{view.region, view.storage, {}, {}, view.offset};
  for (const int64_t axis : axes) {
    chosen.shape.push_back(view.shape[static_cast<int>(axis)]);
    chosen.strides.push_back(view.strides[static_cast<int>(axis)]);
  }
  return chosen;
}

View with_axes(const View& view, int first, int last) {
  return with_axes(view, ops::axes_from(first, last));
}

std::optional<View> reshaped(const View& view, const Shape& shape) {
  View result{view.region, view.storage, shape, Shape::filled(shape.rank(), 0), view.offset};
  // Each new axis takes its elements from a run of old axes that lie evenly.
  int old = view.shape.rank();
  int64_t left = 1;
  int64_t stride = 0;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      if (view.shape[--old] == 1) continue;
      if (left == 1) stride = view.strides[old];
      if (view.strides[old] != stride * left) return std::nullopt;
      left *= view.shape[old];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

void describe(Grid& grid, std::initializer_list<std::pair<const View*, Access*>> views) {
  const Shape& shape = views.begin()->first->shape;
  grid.rank = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges =
        grid.rank > 0 && std::ranges::all_of(views, [&](const auto& each) {
          return each.first == nullptr ||
                 each.second->strides[grid.rank - 1] == each.first->strides[axis] * shape[axis];
        });
    if (!merges) grid.sizes[grid.rank++] = 1;
    grid.sizes[grid.rank - 1] *= static_cast<int>(shape[axis]);
    for (const auto& [view, access] : views) {
      if (view != nullptr) access->strides[grid.rank - 1] = static_cast<int>(view->strides[axis]);
    }
  }
  for (const auto& [view, access] : views) {
    if (view != nullptr) access->offset = static_cast<int>(view->offset);
  }
}

Access strides_of(const View& view) {
  Access access{};
  std::ranges::transform(view.strides, access.strides,
                         [](int64_t stride) { return static_cast<int>(stride); });
  return access;
}

}  // namespace russet::gpu
