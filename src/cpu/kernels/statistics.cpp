#include "cpu/kernels/statistics.h"

#include <algorithm>
#include <bit>

#define HWY_TARGET_INCLUDE "cpu/kernels/statistics.cpp"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

int64_t leading_bits_of_nonzeros(const float* x, int64_t count, int32_t* bits) {
  size_t written = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    const Ints all = hn::BitCast(kInts, load(x + i, n));
    const Ints leading = hn::ShiftRight<16>(all) & hn::Set(kInts, 0xFFFF);
    const auto nonzero = hn::ShiftLeft<1>(all) != hn::Zero(kInts);
    store(hn::Compress(leading, nonzero), bits + written);
    written += hn::CountTrue(kInts, nonzero);
  });
#else
  // With no instruction for it, Highway 1.0's Compress builds a table on the stack at each call.
  for (int64_t i = 0; i < count; ++i) {
    const auto all = std::bit_cast<uint32_t>(x[i]);
    bits[written] = static_cast<int32_t>(all >> 16U);
    written += static_cast<size_t>(all << 1U != 0);
  }
#endif
  return static_cast<int64_t>(written);
}

void count_leading_bits(const float* x, int64_t count, uint32_t* counts) {
  constexpr int64_t kBatch = 512;
  HWY_ALIGN int32_t keys[kBatch];
  for (int64_t first = 0; first < count; first += kBatch) {
    const int64_t size = std::min(kBatch, count - first);
    for_vectors(size, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
      const Ints all = hn::BitCast(kInts, load(x + first + i, n));
      const Ints leading = hn::ShiftRight<16>(all) & hn::Set(kInts, 0xFFFF);
      // Zeros are common, and would wait for each other on one count.
      const Ints spare = hn::Iota(kInts, 0) + hn::Set(kInts, static_cast<int32_t>(65536 + i % 64));
      store(hn::IfThenElse(hn::ShiftLeft<1>(all) == hn::Zero(kInts), spare, leading), keys + i);
    });
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < size; ++i)++ counts[keys[i]];
  }
}

void find_quarter_octaves(const float* x, int64_t count, const QuarterOctaves& layout,
                          int32_t* places) {
  const Ints top = hn::Set(kInts, layout.top);
  const Ints bins = hn::Set(kInts, layout.bins);
  const Ints bin_stride = hn::Set(kInts, layout.bin_stride);
  const Ints step = hn::Set(kInts, static_cast<int32_t>(kLanes * layout.element_stride));
  Ints starts = hn::Iota(kInts, 0) * hn::Set(kInts, layout.element_stride);
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
    const Ints all = hn::BitCast(kInts, load(x + i, n));
    const Ints key = hn::ShiftRight<21>(all) & hn::Set(kInts, 0x3FF);
    const Ints bin =
        hn::Min(top - key, bins - hn::Set(kInts, 1)) + (hn::ShiftRight<31>(all) & bins);
    store(bin * bin_stride + starts, places + i, n);
    starts += step;
  });
}

int64_t count_outside(const float* x, int64_t count, float low, float high) {
  size_t outside = 0;
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    const Floats values = load(x + i, n);
    const auto beyond = hn::Or(values<splat(low), values> splat(high));
    outside += hn::CountTrue(kFloats, hn::And(beyond, hn::FirstN(kFloats, n)));
  });
  return static_cast<int64_t>(outside);
}

ErrorSums sum_errors(const float* reference, const float* actual, int64_t count) {
  // In doubles, the square of no float overflows or vanishes.
  constexpr hn::ScalableTag<double> kDoubles;
  auto signal = hn::Zero(kDoubles);
  auto noise = signal;
  auto energy = signal;
  auto max_error = signal;
  const auto add = [&](auto narrow_expected, auto narrow_found) HWY_ATTR {
    const auto expected = hn::PromoteTo(kDoubles, narrow_expected);
    const auto found = hn::PromoteTo(kDoubles, narrow_found);
    const auto error = found - expected;
    signal = hn::MulAdd(expected, expected, signal);
    noise = hn::MulAdd(error, error, noise);
    energy = hn::MulAdd(found, found, energy);
    max_error = hn::Max(max_error, hn::Abs(error));
  };
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    constexpr hn::Half<Tag<float>> kHalf;
    const Floats expected = load(reference + i, n);
    const Floats found = load(actual + i, n);
    add(hn::LowerHalf(kHalf, expected), hn::LowerHalf(kHalf, found));
    add(hn::UpperHalf(kHalf, expected), hn::UpperHalf(kHalf, found));
  });
  return {hn::GetLane(hn::SumOfLanes(kDoubles, signal)),
          hn::GetLane(hn::SumOfLanes(kDoubles, noise)),
          hn::GetLane(hn::SumOfLanes(kDoubles, energy)),
          hn::GetLane(hn::MaxOfLanes(kDoubles, max_error))};
}

/// Adds up `term(index, lanes)` over the vectors of `count` elements, in doubles.
template <typename Term>
HWY_INLINE double sum_terms(int64_t count, const Term& term) {
  constexpr hn::ScalableTag<double> kDoubles;
  constexpr hn::Half<Tag<float>> kHalf;
  auto sum = hn::Zero(kDoubles);
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    const Floats terms = hn::IfThenElseZero(hn::FirstN(kFloats, n), term(i, n));
    sum = sum + hn::PromoteTo(kDoubles, hn::LowerHalf(kHalf, terms)) +
          hn::PromoteTo(kDoubles, hn::UpperHalf(kHalf, terms));
  });
  return hn::GetLane(hn::SumOfLanes(kDoubles, sum));
}

double sum_exponentials(const float* x, float top, int64_t count) {
  return sum_terms(count,
                   [&](int64_t i, auto n) HWY_ATTR { return exp(load(x + i, n) - splat(top)); });
}

double sum_weighted_gaps(const float* x, float top, const float* y, int64_t count) {
  return sum_terms(count, [&](int64_t i, auto n) HWY_ATTR {
    const Floats values = load(x + i, n);
    const Floats weight = exp(values - splat(top));
    return hn::IfThenElseZero(weight > splat(0), weight * (values - load(y + i, n)));
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(leading_bits_of_nonzeros);
int64_t leading_bits_of_nonzeros(const float* x, int64_t count, int32_t* bits) {
  return HWY_DYNAMIC_DISPATCH(leading_bits_of_nonzeros)(x, count, bits);
}

HWY_EXPORT(count_leading_bits);
void count_leading_bits(const float* x, int64_t count, uint32_t* counts) {
  HWY_DYNAMIC_DISPATCH(count_leading_bits)(x, count, counts);
}

HWY_EXPORT(find_quarter_octaves);
void find_quarter_octaves(const float* x, int64_t count, const QuarterOctaves& layout,
                          int32_t* places) {
  HWY_DYNAMIC_DISPATCH(find_quarter_octaves)(x, count, layout, places);
}

HWY_EXPORT(count_outside);
int64_t count_outside(const float* x, int64_t count, float low, float high) {
  return HWY_DYNAMIC_DISPATCH(count_outside)(x, count, low, high);
}

HWY_EXPORT(sum_errors);
ErrorSums sum_errors(const float* reference, const float* actual, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(sum_errors)(reference, actual, count);
}

HWY_EXPORT(sum_exponentials);
double sum_exponentials(const float* x, float top, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(sum_exponentials)(x, top, count);
}

HWY_EXPORT(sum_weighted_gaps);
double sum_weighted_gaps(const float* x, float top, const float* y, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(sum_weighted_gaps)(x, top, y, count);
}

}  // namespace russet::kernels
#endif
