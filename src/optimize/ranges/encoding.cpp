#include "optimize/ranges/encoding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/convert.h"
#include "base/half.h"

namespace russet::optimize {
namespace {

/// The neighbour of a positive number in `real`, one step up or down.
float step(float value, int direction, DType real) {
  if (real == DType::fp32) {
    return std::nextafter(value, direction > 0 ? std::numeric_limits<float>::infinity() : 0);
  }
  return to_float(Half{static_cast<uint16_t>(to_half(value).bits + direction)});
}

/// Rounding down would clip the ends of the range, and erase a tiny one altogether.
float round_scale_up(double scale, DType real) {
  const float rounded =
      real == DType::fp16 ? round_to_half(static_cast<float>(scale))
                          : std::max(static_cast<float>(scale), std::numeric_limits<float>::min());
  return rounded < scale ? step(rounded, 1, real) : rounded;
}

}  // namespace

Encoding choose_encoding(analysis::Range range, DType codes, bool symmetric, DType real) {
  const IntegerRange limits = range_of(codes);
  const int64_t steps = limits.max - limits.min;
  const double largest = real == DType::fp16 ? kHalfMax : std::numeric_limits<float>::max();
  const double below = std::min<double>(-range.low, largest);
  const double above = std::min<double>(range.high, largest);

  // How many codes lie below and above zero. A symmetric encoding leaves one code unused.
  double codes_below = std::floor(static_cast<double>(steps) / 2);
  double codes_above = codes_below;
  if (!symmetric) {
    const double share_below = below == 0 ? 0 : below / (below + above);
    codes_below = std::round(share_below * static_cast<double>(steps));
    codes_above = static_cast<double>(steps) - codes_below;
  }
  const int64_t lowest_code = symmetric && limits.min < 0 ? limits.min + 1 : limits.min;
  Encoding encoding{codes, 1, static_cast<int32_t>(lowest_code + std::lround(codes_below))};
  if (below == 0 && above == 0) return encoding;

  const double exact = symmetric ? std::max(below, above) / codes_above
                                 : (below + above) / static_cast<double>(steps);
  encoding.scale = round_scale_up(exact, real);
  while (encoding.scale * std::max(codes_below, codes_above) > largest) {
    encoding.scale = step(encoding.scale, -1, real);
  }
  return encoding;
}

Steps steps_of(const Encoding& encoding, DType real) {
  const IntegerRange codes = range_of(encoding.dtype);
  Steps steps = {static_cast<float>(codes.min - encoding.zero_point),
                 static_cast<float>(codes.max - encoding.zero_point)};
  const double largest = real == DType::fp16 ? kHalfMax : std::numeric_limits<float>::max();
  if (encoding.scale * 256.0 > largest) {
    const auto most = static_cast<float>(std::floor(largest / encoding.scale));
    steps = {std::max(steps.lowest, -most), std::min(steps.highest, most)};
  }
  return steps;
}

}  // namespace russet::optimize
