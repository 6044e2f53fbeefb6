#pragma once

#include <initializer_list>

#include "gpu/schedule.h"
#include "ops/strided_view.h"

namespace russet::gpu {

/// A view whose place or length follows from a guess, such as the part of a cache that is filled.
struct MovingView {
  /// One that stays where it is.
  static MovingView of(const View& view);
  /// With each repeated axis seen as two.
  View at(const ops::StridedView& place) const;

  RegionId region;
  int storage;
  ops::StridedView example;
  OfRun<ops::StridedView> latest;
};

bool is_row_major(const View& view);
/// As NumPy broadcasts.
View broadcast(View view, const Shape& shape);
View sliced(View view, const ops::Slice& slice);
/// Only the given axes, in their order.
View with_axes(const View& view, const Shape& axes);
/// The axes from `first` up to, but not including, `last`.
View with_axes(const View& view, int first, int last);
/// Nothing if no strides can give its elements in that shape.
std::optional<View> reshaped(const View& view, const Shape& shape);

/// Describes views of one shape to a shader, on a grid of as few axes as they all allow. Those that
/// are null are passed over.
void describe(Grid& grid, std::initializer_list<std::pair<const View*, Access*>> views);
/// Describes a view axis by axis, without its offset.
Access strides_of(const View& view);

}  // namespace russet::gpu
