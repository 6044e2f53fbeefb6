#pragma once

#include <span>
#include <vector>

#include "analysis/statistics.h"

// Ways to trade the clipping of a tensor's rare large values against the rounding of the rest.

namespace russet::optimize {

using analysis::Range;

/// How a tensor's values are spread.
struct Distribution {
  /// Values whose magnitudes lie between two edges.
  struct Bin {
    double inner;
    double outer;
    double weight;

    double centre() const { return (inner + outer) / 2; }
  };
  /// The negative values and the positive ones, each from zero outwards.
  std::vector<Bin> below;
  std::vector<Bin> above;
  double zeros = 0;
  Range range;
};

Distribution distribution_of(const analysis::Histogram& histogram, Range range);

/// How far each channel may go on other samples: somewhat further than it went and, if it was
/// seldom active, nearly as far as the loudest. Such a channel may be waiting for its class of
/// picture.
std::vector<Range> extrapolated_ranges(const analysis::ChannelHistograms& channels);

/// Pools the channels, each divided by its scale, with one more value at each end of its likely
/// range. An error in a channel, before that division, counts by its `importance`. Empty spans
/// stand for ones.
Distribution distribution_of(const analysis::ChannelHistograms& channels,
                             std::span<const double> importance = {},
                             std::span<const float> scales = {});

/// Whether some values are hugely negative and far from all others, as those are that hide
/// positions from a softmax or a maximum. Clipping them and making room for them are both ruinous.
bool holds_mask(const Distribution& distribution);

/// Leaves at most 100 - `percentile` percent of the values beyond each end.
Range percentile_range(const Distribution& distribution, double percentile);

struct RangeAndError {
  Range range;
  /// The weighted sum of squared errors in it.
  double error = 0;
};
/// The range whose 256 levels give the least squared error, of those that hold `unclipped`.
RangeAndError mse_range(const Distribution& distribution, Range unclipped = {});

/// The limit on magnitudes under which the quantized histogram diverges least from the original.
Range entropy_range(const Distribution& distribution);

}  // namespace russet::optimize
