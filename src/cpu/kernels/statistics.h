#pragma once

#include <cstdint>

// Sums and counts over floats, for the observers of a run.

namespace russet::kernels {

/// Writes the upper 16 bits of each element that is not zero, and returns how many there were.
/// `bits` needs room for `count` rounded up to a multiple of 16.
int64_t leading_bits_of_nonzeros(const float* x, int64_t count, int32_t* bits);

inline constexpr int64_t kLeadingBitsCounts = 65536 + 64;
/// Adds one at the upper 16 bits of each element that is not zero. Zeros go to the counts past
/// those.
void count_leading_bits(const float* x, int64_t count, uint32_t* counts);

/// Where logarithmic histograms with four bins to an octave keep their counts. With `key` as an
/// element's exponent and first two mantissa bits, which must not exceed `top`, its bin is min(top
/// - key, bins - 1), plus `bins` if its sign bit is set.
struct QuarterOctaves {
  int top;
  int bins;
  /// How far apart the counts of neighbouring bins lie, and those of neighbouring elements.
  int32_t bin_stride;
  int32_t element_stride;
};
void find_quarter_octaves(const float* x, int64_t count, const QuarterOctaves& layout,
                          int32_t* places);

/// How many elements lie below `low` or above `high`.
int64_t count_outside(const float* x, int64_t count, float low, float high);

struct ErrorSums {
  /// The sums of reference², of error² and of actual².
  double signal = 0;
  double noise = 0;
  double actual = 0;
  double max_error = 0;
};

/// `noise` is finite only if every element is.
ErrorSums sum_errors(const float* reference, const float* actual, int64_t count);

/// The sum of e^(x - top), where `top` is the largest element and is finite.
double sum_exponentials(const float* x, float top, int64_t count);
/// The sum of e^(x - top) * (x - y), less the terms whose first factor is zero.
double sum_weighted_gaps(const float* x, float top, const float* y, int64_t count);

}  // namespace russet::kernels
