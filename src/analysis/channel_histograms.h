#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/counters.h"
#include "backend/summary.h"
#include "base/function_ref.h"
#include "russet/tensor.h"

namespace russet::analysis {

/// An interval that holds zero, as every quantized range does.
struct Range {
  float low = 0;
  float high = 0;

  void include(const Range& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
  float magnitude() const { return std::max(-low, high); }
};

/// A coarse histogram for each channel of a tensor, from which its distribution can be worked out
/// after the channels have been rescaled. There are four bins to an octave, for the 16 octaves
/// below the largest magnitude seen. As with Histogram, order does not matter.
struct ChannelHistograms {
  /// For each sign. The last one takes zeros, and values too small to tell from them.
  static constexpr int kBins = 64;
  /// The greatest `top`: that of the largest finite floats.
  static constexpr int kHighestTop = 1019;

  explicit ChannelHistograms(int64_t channels);
  explicit ChannelHistograms(const backend::Summary& summary);

  int64_t channels() const { return std::ssize(ranges); }

  /// `tensor` is finite fp32 with no gaps, and its `magnitude` is the largest in it. Past 2^32
  /// values a channel, only the ranges are kept up.
  void add(const TensorView& tensor, int axis, float magnitude);
  void merge(const ChannelHistograms& other);
  /// From now on, describes the tensor with each channel divided by its scale. Add no more after.
  void divide(std::span<const float> scales);

  /// The values of one sign that a channel has between two edges.
  struct Bin {
    int64_t channel;
    float low;
    float high;
    /// Of the channel's values.
    double share;

    double centre() const { return (double{low} + high) / 2; }
  };
  /// Leaves out the empty ones, and zeros.
  void for_each_bin(FunctionRef<void(const Bin&)> visit) const;

  std::vector<Range> ranges;
  /// How many values each channel's bins hold.
  int64_t rows = 0;
  /// The exponent and the first two bits of mantissa of the magnitudes in bin 0.
  int top = 0;
  /// [sign, bin, channel], from the largest magnitudes down.
  Counters<uint32_t> counts;
  /// What each channel has been divided by since it was counted.
  std::vector<float> divisors;
};

}  // namespace russet::analysis
