#pragma once

#include "russet/shape.h"

namespace russet::ops {

// The shapes that reshaping ops give. These throw for what does not fit, and allocate nothing else.

/// A size of 0 is taken from `from`, with the shapes aligned at their ends; -1 takes what is left.
Shape reshaped_shape(const Shape& from, Shape requested);

Shape expanded_shape(const Shape& from, const Shape& axes);

/// A named axis whose size is not 1 stays.
Shape squeezed_shape(const Shape& from, const Shape& axes);

}  // namespace russet::ops
