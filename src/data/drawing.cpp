#include "data/drawing.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/text_file.h"

namespace russet::data {
namespace {

constexpr std::string_view kDrawable = "abcdefghijklmnopqrstuvwxyz0123456789.";
/// Each octal digit is a row of three dots, from the top down.
constexpr uint16_t kGlyphs[] = {025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755,
                                072227, 011152, 055655, 044447, 057755, 065555, 025552, 065644,
                                025573, 065655, 034216, 072222, 055557, 055552, 055775, 055255,
                                055222, 071247, 075557, 026227, 061247, 061216, 055711, 074616,
                                034757, 071222, 075757, 075716, 000002};

void fill_rectangle(Tensor& pixels, int64_t left, int64_t top, int64_t width, int64_t height,
                    Colour colour) {
  const Shape& shape = pixels.shape();
  uint8_t* values = pixels.mutable_values<uint8_t>().data();
  for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + height, shape[0]); ++y) {
    for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + width, shape[1]); ++x) {
      std::ranges::copy(colour, values + (y * shape[1] + x) * 3);
    }
  }
}

}  // namespace

Colour colour_of(int64_t number) {
  if (number == 0) return {};
  Colour colour;
  for (int channel = 0; channel < 3; ++channel) {
    const double turns = static_cast<double>(number) * std::numbers::phi + channel / 3.0;
    colour[channel] = static_cast<uint8_t>(155 + 100 * std::cos(2 * std::numbers::pi * turns));
  }
  return colour;
}

Tensor in_colour(const Tensor& pixels) {
  TensorView view = pixels.view();
  if (view.shape[2] == 1) view.strides[2] = 0;
  view.shape[2] = 3;
  return Tensor::copy_of(view);
}

void draw_box(Tensor& pixels, const std::array<double, 4>& box, Colour colour,
              std::string_view caption) {
  const auto inside = [&](double place, int axis) {
    return std::llround(std::clamp(place, 0.0, static_cast<double>(pixels.shape()[axis])));
  };
  const int64_t left = inside(box[0], 1);
  const int64_t top = inside(box[1], 0);
  const int64_t width = inside(box[0] + box[2], 1) - left;
  const int64_t height = inside(box[1] + box[3], 0) - top;
  const int64_t dot = 1 + pixels.shape()[1] / 400;
  for (const int64_t y : {top, top + height - dot})
    fill_rectangle(pixels, left, y, width, dot, colour);
  for (const int64_t x : {left, left + width - dot})
    fill_rectangle(pixels, x, top, dot, height, colour);

  const int64_t line = top >= 7 * dot ? top - 7 * dot : top;
  fill_rectangle(pixels, left, line, (4 * std::ssize(caption) + 1) * dot, 7 * dot, colour);
  int64_t x = left + dot;
  for (const char letter : lower_case(caption)) {
    const size_t index = kDrawable.find(letter);
    for (unsigned i = 0; i < 15 && index != std::string_view::npos; ++i) {
      if ((kGlyphs[index] & (1U << (14 - i))) == 0) continue;
      fill_rectangle(pixels, x + i % 3 * dot, line + (1 + i / 3) * dot, dot, dot, {});
    }
    x += 4 * dot;
  }
}

}  // namespace russet::data
