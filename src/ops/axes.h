#pragma once

#include <string_view>

#include "ops/registry.h"

namespace russet::ops {

/// first, first + 1, ..., rank - 1
Shape axes_from(int first, int rank);

/// The axes of `x` that an op's `axes` or `axis` names, ascending. All, if `axes` is not bound.
Shape chosen_axes(const Call& call);

/// An op's `axes`, counted from the start and unchecked. Empty unless they are a stored constant.
std::vector<int64_t> constant_axes(const Call& call);

/// Checks that each of the parameters is a single value, if it is bound.
void require_scalars(const Call& call, std::initializer_list<std::string_view> parameters);

/// Checks that `x` has a channel axis, and that each of the parameters that is bound has a value
/// for each channel.
void require_per_channel(const Call& call, std::initializer_list<std::string_view> parameters);

/// The shape rule of an elementwise op whose `alpha`, `beta` and `epsilon` are scalars.
Types with_scalars(const Call& call);

}  // namespace russet::ops
