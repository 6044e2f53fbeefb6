#include "analysis/channel_histograms.h"

#include <bit>
#include <limits>

#include "base/fail.h"
#include "cpu/kernels/extremes.h"
#include "cpu/kernels/statistics.h"

namespace russet::analysis {
namespace {

constexpr int kBins = ChannelHistograms::kBins;
constexpr int64_t kMostRows = std::numeric_limits<uint32_t>::max();

int key_of(float value) { return static_cast<int>(std::bit_cast<uint32_t>(value) << 1U >> 22U); }
float first_magnitude_of(int key) { return std::bit_cast<float>(key << 21); }

/// Adds the counts of `from` to those of `to`, whose top is no lower.
void add_counts(const ChannelHistograms& from, ChannelHistograms& to) {
  const int64_t channels = to.channels();
  for (int row = 0; row < 2 * kBins; ++row) {
    const int bin = std::min(row % kBins + to.top - from.top, kBins - 1);
    const int64_t target = (row / kBins * kBins + bin) * channels;
    for (int64_t channel = 0; channel < channels; ++channel)
      to.counts.add(target + channel, from.counts[row * channels + channel]);
  }
}

void raise_top(ChannelHistograms& histograms, int top) {
  if (top <= histograms.top) return;
  ChannelHistograms raised(histograms.channels());
  raised.top = top;
  add_counts(histograms, raised);
  histograms.top = top;
  histograms.counts = std::move(raised.counts);
}

/// Counts values[i] in the channel `first_channel + i * step`.
void tally(std::span<const float> values, int64_t first_channel, int32_t step,
           ChannelHistograms& histograms) {
  constexpr int64_t kBatch = 1024;
  int32_t places[kBatch];
  const kernels::QuarterOctaves layout = {histograms.top, kBins,
                                          static_cast<int32_t>(histograms.channels()), step};
  for (int64_t first = 0; first < std::ssize(values); first += kBatch) {
    const int64_t count = std::min(kBatch, std::ssize(values) - first);
    kernels::find_quarter_octaves(&values[first], count, layout, places);
    histograms.counts.increment(first_channel + first * step, std::span(places, count));
  }
}

}  // namespace

ChannelHistograms::ChannelHistograms(int64_t channels)
    : ranges(channels), top(kBins), counts(channels * 2 * kBins), divisors(channels, 1) {}

ChannelHistograms::ChannelHistograms(const backend::Summary& summary)
    : ChannelHistograms(std::ssize(summary.lows)) {
  rows = summary.elements / channels();
  top = std::max(top, key_of(std::max(-summary.low, summary.high)));
  for (int64_t i = 0; i < channels(); ++i) ranges[i].include({summary.lows[i], summary.highs[i]});
  for (size_t i = 0; i < counts.size(); ++i) counts.add(i, summary.channel_counts[i]);
}

void ChannelHistograms::add(const TensorView& tensor, int axis, float magnitude) {
  const int64_t width = channels();
  require(axis < tensor.shape.rank() && tensor.shape[axis] == width,
          "a tensor of shape {} was declared to have {} channels", tensor.shape, width);
  require(width <= INT32_MAX / (2 * kBins), "{} channels are too many to count apart", width);
  const int64_t count = tensor.shape.count();
  const bool has_room = rows + count / width <= kMostRows;
  if (has_room) rows += count / width;
  raise_top(*this, key_of(magnitude));

  const int64_t run = width == 1 ? count : tensor.strides[axis];
  const auto* x = static_cast<const float*>(tensor.data);
  if (run == 1) {
    std::vector<float> lows(width);
    std::vector<float> highs(width);
    for (int64_t first = 0; first < count; first += width) {
      kernels::widen_extremes(x + first, width, lows.data(), highs.data());
      if (has_room) tally(std::span(x + first, width), 0, 1, *this);
    }
    for (int64_t i = 0; i < width; ++i) ranges[i].include({lows[i], highs[i]});
    return;
  }
  for (int64_t first = 0; first < count; first += run) {
    const int64_t channel = first / run % width;
    const kernels::Extremes found = kernels::find_extremes(x + first, run);
    ranges[channel].include({found.min, found.max});
    if (has_room) tally(std::span(x + first, run), channel, 0, *this);
  }
}

void ChannelHistograms::merge(const ChannelHistograms& other) {
  require(other.channels() == channels(), "a tensor has both {} and {} channels", channels(),
          other.channels());
  for (int64_t channel = 0; channel < channels(); ++channel) {
    ranges[channel].include(other.ranges[channel]);
  }
  raise_top(*this, other.top);
  if (rows + other.rows > kMostRows) return;
  rows += other.rows;
  add_counts(other, *this);
}

void ChannelHistograms::divide(std::span<const float> scales) {
  for (int64_t channel = 0; channel < channels(); ++channel) {
    ranges[channel].low /= scales[channel];
    ranges[channel].high /= scales[channel];
    divisors[channel] *= scales[channel];
  }
}

void ChannelHistograms::for_each_bin(FunctionRef<void(const Bin&)> visit) const {
  const double each = 1 / static_cast<double>(std::max<int64_t>(rows, 1));
  for (int row = 0; row < 2 * kBins; ++row) {
    if (row % kBins == kBins - 1) continue;
    const float inner = first_magnitude_of(top - row % kBins);
    const float outer = first_magnitude_of(top - row % kBins + 1);
    const float low = row < kBins ? inner : -outer;
    const float high = row < kBins ? outer : -inner;
    for (int64_t channel = 0; channel < channels(); ++channel) {
      const uint32_t count = counts[row * channels() + channel];
      if (count == 0) continue;
      const Range& range = ranges[channel];
      visit({channel, std::clamp(low / divisors[channel], range.low, range.high),
             std::clamp(high / divisors[channel], range.low, range.high), count * each});
    }
  }
}

}  // namespace russet::analysis
