#include "cpu/kernels/extremes.h"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "cpu/kernels/extremes.cpp"
#include "cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

Extremes find_extremes(const float* x, int64_t count) {
  Extremes found;
  Floats low = splat(found.min);
  Floats high = splat(found.max);
  Floats nan_unless_finite = splat(0);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Floats values = load(x + i);
    low = hn::Min(low, values);
    high = hn::Max(high, values);
    nan_unless_finite = nan_unless_finite | (values * splat(0));
  }
  if (sum_of_lanes(nan_unless_finite) == 0) {
    found.min = hn::GetLane(hn::MinOfLanes(kFloats, low));
    found.max = hn::GetLane(hn::MaxOfLanes(kFloats, high));
  } else {
    i = 0;  // Something is not finite, which is rare, so rescan with the scalar loop.
  }
  for (; i < count; ++i) {
    if (std::isfinite(x[i])) {
      found.min = std::min(found.min, x[i]);
      found.max = std::max(found.max, x[i]);
    } else {
      (std::isnan(x[i]) ? found.has_nan : found.has_infinity) = true;
    }
  }
  return found;
}

void widen_extremes(const float* x, int64_t count, float* lows, float* highs) {
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
    const Floats values = load(x + i, n);
    store(hn::Min(load(lows + i, n), values), lows + i, n);
    store(hn::Max(load(highs + i, n), values), highs + i, n);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(find_extremes);
Extremes find_extremes(const float* x, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(find_extremes)(x, count);
}

HWY_EXPORT(widen_extremes);
void widen_extremes(const float* x, int64_t count, float* lows, float* highs) {
  HWY_DYNAMIC_DISPATCH(widen_extremes)(x, count, lows, highs);
}

}  // namespace russet::kernels
#endif
