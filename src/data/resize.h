#pragma once

#include <cstdint>

#include "russet/samples.h"

namespace russet::data {

/// Brings uint8 or fp32 pixels, as [height, width, channels], to a size. Scaling is bilinear and
/// antialiased, and gives the values of Pillow's resize(), ImageOps.fit() and ImageOps.pad().
Tensor resize(const Tensor& pixels, int64_t height, int64_t width, Resize how);

/// What resize() keeps of an image of this shape.
Frame frame_of(const Shape& pixels, int64_t height, int64_t width, Resize how);

}  // namespace russet::data
