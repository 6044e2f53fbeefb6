#pragma once

#include <cstdint>
#include <limits>

namespace russet::kernels {

struct Extremes {
  /// Of the finite values. `min` is above `max` if there are none.
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();
  bool has_infinity = false;
  bool has_nan = false;
};

Extremes find_extremes(const float* x, int64_t count);

/// Extends each range [lows[i], highs[i]] to include `x[i]`, which must not be NaN.
void widen_extremes(const float* x, int64_t count, float* lows, float* highs);

}  // namespace russet::kernels
