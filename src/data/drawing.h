#pragma once

#include <array>
#include <string_view>

#include "data/image_file.h"

// Pixels are uint8, as [height, width, channels].

namespace russet::data {

/// Black for 0. Neighbouring numbers get hues far apart.
Colour colour_of(int64_t number);

/// A copy with three channels.
Tensor in_colour(const Tensor& pixels);

/// Outlines a left, top, width and height, as far as that lies in the picture. The caption is drawn
/// in capitals, with a blank for what is no English letter, digit or full stop.
void draw_box(Tensor& pixels, const std::array<double, 4>& box, Colour colour,
              std::string_view caption);

}  // namespace russet::data
