#include "optimize/ranges/range_methods.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/heartbeat.h"

namespace russet::optimize {
namespace {

using Bin = Distribution::Bin;
using Bins = std::vector<Bin>;

constexpr double kSteps = 255;
constexpr double kLargest = std::numeric_limits<float>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double weight_of(const Bins& bins) {
  double sum = 0;
  for (const Bin& bin : bins) sum += bin.weight;
  return sum;
}

Range range_between(double below, double above) {
  return {-static_cast<float>(below), static_cast<float>(above)};
}

/// Sums weights by the leading bits of their values: 32 bins to an octave.
class LogHistogram {
 public:
  void add(double value, double weight) {
    weights_[std::bit_cast<uint32_t>(static_cast<float>(value)) >> kDroppedBits] += weight;
  }

  Bins side(bool negative, double magnitude) const {
    const auto edge = [](uint32_t key) { return std::bit_cast<float>(key << kDroppedBits); };
    Bins bins;
    for (uint32_t key = 0; key < kKeys / 2 && edge(key) <= magnitude; ++key) {
      const double weight = weights_[negative ? kKeys / 2 + key : key];
      if (weight == 0) continue;
      bins.push_back({edge(key), std::min<double>(edge(key + 1), magnitude), weight});
    }
    return bins;
  }

 private:
  static constexpr uint32_t kDroppedBits = 18;
  static constexpr uint32_t kKeys = 1U << (32 - kDroppedBits);

  std::vector<double> weights_ = std::vector<double>(kKeys);
};

/// The squared error of quantizing the values of one sign, from running sums.
class SideError {
 public:
  explicit SideError(const Bins& bins) : small_(bins.size() + 1), large_(bins.size() + 1) {
    for (const Bin& bin : bins) centres_.push_back(bin.centre());
    for (size_t i = 0, j = bins.size(); j > 0; ++i, --j) {
      small_[i + 1] = small_[i].with(bins[i]);
      large_[j - 1] = large_[j].with(bins[j - 1]);
    }
  }

  double at(double limit, double step) const {
    const size_t kept = count_up_to(limit);
    const Moments& erased = small_[std::min(kept, count_up_to(step / 2))];
    const Moments& clipped = large_[kept];
    return erased.squares + (small_[kept].weight - erased.weight) * step * step / 12 +
           (clipped.squares - 2 * limit * clipped.sum + limit * limit * clipped.weight);
  }

 private:
  struct Moments {
    double weight = 0;
    double sum = 0;
    double squares = 0;

    Moments with(const Bin& bin) const {
      const double x = bin.centre();
      return {weight + bin.weight, sum + bin.weight * x, squares + bin.weight * x * x};
    }
  };

  size_t count_up_to(double magnitude) const {
    return std::upper_bound(centres_.begin(), centres_.end(), magnitude) - centres_.begin();
  }

  std::vector<double> centres_;
  /// Of the bins before an index, and of those from it on.
  std::vector<Moments> small_;
  std::vector<Moments> large_;
};

double limit_with_tail(const Bins& bins, double tail) {
  for (auto bin = bins.rbegin(); bin != bins.rend(); ++bin) {
    tail -= bin->weight;
    if (tail < 0) return bin->outer;
  }
  return 0;
}

/// Spreads bins over equal cells from zero up.
void spread(const Bins& bins, double cell_width, std::vector<double>& cells) {
  const auto last = static_cast<double>(cells.size() - 1);
  for (const Bin& bin : bins) {
    const double from = std::min(bin.inner / cell_width, last);
    const double to = std::max(std::min(bin.outer / cell_width, last + 1), from + 1e-6);
    for (auto cell = static_cast<size_t>(from); static_cast<double>(cell) < to; ++cell) {
      const auto start = static_cast<double>(cell);
      cells[cell] += bin.weight * (std::min(to, start + 1) - std::max(from, start)) / (to - from);
    }
  }
}

/// The Kullback-Leibler divergence between the first `kept` cells, the last of which also takes all
/// that is clipped, and those cells as `levels` can tell them apart.
double divergence(std::span<const double> cells, size_t kept, size_t levels) {
  const auto cut = cells.first(kept).end();
  const double inside = std::accumulate(cells.begin(), cut, 0.0);
  const double clipped = std::accumulate(cut, cells.end(), 0.0);
  const auto original = [&](size_t cell) { return cells[cell] + (cell + 1 == kept ? clipped : 0); };

  double sum = 0;
  for (size_t level = 0; level < levels; ++level) {
    const size_t first = level * kept / levels;
    const size_t end = (level + 1) * kept / levels;
    double weight = 0;
    int occupied = 0;
    for (size_t cell = first; cell < end; ++cell) {
      weight += cells[cell];
      occupied += original(cell) > 0 ? 1 : 0;
    }
    for (size_t cell = first; cell < end; ++cell) {
      const double p = original(cell) / (inside + clipped);
      if (p == 0) continue;
      if (weight == 0) return kInfinity;
      sum += p * std::log(p * occupied * inside / weight);
    }
  }
  return sum;
}

}  // namespace

Distribution distribution_of(const analysis::Histogram& histogram, Range range) {
  Distribution result{.zeros = static_cast<double>(histogram.zeros()), .range = range};
  for (const analysis::Histogram::Bin& bin : histogram.bins()) {
    const auto count = static_cast<double>(bin.count);
    const float low = std::clamp(bin.low, range.low, range.high);
    const float high = std::clamp(bin.high, range.low, range.high);
    if (bin.low < 0) {
      result.below.push_back({-high, -low, count});
    } else {
      result.above.push_back({low, high, count});
    }
  }
  std::reverse(result.below.begin(), result.below.end());
  return result;
}

std::vector<Range> extrapolated_ranges(const analysis::ChannelHistograms& channels) {
  constexpr double kHeadroom = 1.4;
  // A channel with this many values that are not zero goes half of the way, in octaves.
  constexpr double kFewValues = 128;
  std::vector<double> active(channels.channels());
  for (size_t i = 0; i < channels.counts.size(); i += active.size()) {
    if ((i / active.size() + 1) % analysis::ChannelHistograms::kBins == 0) continue;
    for (size_t c = 0; c < active.size(); ++c) active[c] += channels.counts[i + c];
  }
  const auto peak = [&](size_t c) {
    return double{channels.ranges[c].magnitude()} * channels.divisors[c];
  };
  double loudest = 0;
  for (size_t c = 0; c < active.size(); ++c) loudest = std::max(loudest, peak(c));

  std::vector<Range> likely = channels.ranges;
  for (size_t c = 0; c < active.size(); ++c) {
    if (peak(c) == 0) continue;
    const double growth =
        kHeadroom * std::pow(loudest / peak(c), kFewValues / (kFewValues + active[c]));
    likely[c] = range_between(std::min(-likely[c].low * growth, kLargest),
                              std::min(likely[c].high * growth, kLargest));
  }
  return likely;
}

Distribution distribution_of(const analysis::ChannelHistograms& channels,
                             std::span<const double> importance, std::span<const float> scales) {
  Distribution result;
  LogHistogram pooled;
  const auto add = [&](int64_t channel, double value, double share) {
    const double scale = scales.empty() ? 1 : scales[channel];
    const double weight = scale * scale * (importance.empty() ? 1 : importance[channel]);
    const double scaled = std::clamp(value / scale, -kLargest, kLargest);
    pooled.add(scaled, share * weight);
    result.range.include(range_between(-scaled, scaled));
    result.zeros -= share * weight;
  };
  channels.for_each_bin([&](const analysis::ChannelHistograms::Bin& bin) {
    add(bin.channel, bin.centre(), bin.share);
  });
  const double one = 1 / static_cast<double>(std::max<int64_t>(channels.rows, 1));
  for (int64_t channel = 0; const Range& likely : extrapolated_ranges(channels)) {
    for (const float end : {likely.low, likely.high}) {
      if (end != 0) add(channel, end, one);
    }
    ++channel;
  }
  result.below = pooled.side(true, -result.range.low);
  result.above = pooled.side(false, result.range.high);
  result.zeros = std::max(0.0, result.zeros + static_cast<double>(channels.channels()));
  return result;
}

bool holds_mask(const Distribution& distribution) {
  constexpr double kSmallestMask = 4096;
  constexpr double kGap = 32;
  const Bins& below = distribution.below;
  const auto mask = std::find_if(below.begin(), below.end(),
                                 [](const Bin& bin) { return bin.inner >= kSmallestMask; });
  if (mask == below.end()) return false;
  const double others =
      std::max<double>(distribution.range.high, mask == below.begin() ? 0 : (mask - 1)->outer);
  return (others > 0 || distribution.zeros > 0) && others * kGap <= mask->inner;
}

Range percentile_range(const Distribution& distribution, double percentile) {
  const double all =
      weight_of(distribution.below) + distribution.zeros + weight_of(distribution.above);
  const double tail = all * (100 - percentile) / 100;
  const Range range = range_between(limit_with_tail(distribution.below, tail),
                                    limit_with_tail(distribution.above, tail));
  // A very sparse tensor is all tail.
  return range.magnitude() > 0 ? range : distribution.range;
}

RangeAndError mse_range(const Distribution& distribution, Range unclipped) {
  Heartbeat::beat();
  const SideError below(distribution.below);
  const SideError above(distribution.above);
  const double extents[2] = {-distribution.range.low, distribution.range.high};
  const double floors[2] = {-unclipped.low, unclipped.high};
  double limits[2] = {extents[0], extents[1]};
  const auto error = [&] {
    const double step = (limits[0] + limits[1]) / kSteps;
    return below.at(limits[0], step) + above.at(limits[1], step);
  };

  // Each end moves in turn, over ten octaves.
  double least = error();
  for (const int end : {1, 0, 1, 0}) {
    double best = limits[end];
    for (int sixteenths = 0; sixteenths <= 160; ++sixteenths) {
      limits[end] = std::max(floors[end], extents[end] * std::exp2(-sixteenths / 16.0));
      if (const double found = error(); found < least) {
        least = found;
        best = limits[end];
      }
    }
    limits[end] = best;
  }
  return {range_between(limits[0], limits[1]), least};
}

Range entropy_range(const Distribution& distribution) {
  constexpr size_t kCells = 2048;
  constexpr size_t kFewestKept = 256;
  Heartbeat::beat();
  const Range& whole = distribution.range;
  if (whole.magnitude() == 0) return whole;
  const double cell_width = double{whole.magnitude()} / kCells;
  std::vector<double> cells(kCells);
  spread(distribution.below, cell_width, cells);
  spread(distribution.above, cell_width, cells);
  // Whatever the range, the first cell rounds to zero. A spike there would outweigh all the rest.
  cells[0] = cells[1];

  Range best = whole;
  double least = kInfinity;
  for (size_t kept = kCells; kept >= kFewestKept; kept -= 16) {
    const double limit = cell_width * static_cast<double>(kept);
    const double below = std::min<double>(-whole.low, limit);
    const double above = std::min<double>(whole.high, limit);
    const auto levels = static_cast<size_t>(kSteps * limit / (below + above));
    if (const double found = divergence(cells, kept, levels); found < least) {
      least = found;
      best = range_between(below, above);
    }
  }
  return best;
}

}  // namespace russet::optimize
