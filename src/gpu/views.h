#pragma once

#include <initializer_list>

#include "gpu/schedule.h"
#include "ops/slice.h"

namespace russet::gpu {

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
