#include "analysis/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/channel_histograms.h"
#include "cpu/kernels/statistics.h"
#include "support/each_target.h"
#include "support/test_model.h"

namespace russet::analysis {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Of both signs and many sizes, and a third of them zero.
std::vector<float> spread_values(int64_t count) {
  const Tensor random = test::random_tensor(DType::fp32, {count});
  std::vector<float> values;
  for (const float value : random.values<float>()) {
    const int index = static_cast<int>(values.size());
    values.push_back(index % 3 == 1 ? 0 : std::ldexp(value, index % 7));
  }
  return values;
}

Histogram histogram_of(std::span<const float> values) {
  Histogram histogram;
  histogram.add(values);
  return histogram;
}

TEST(Histogram, EachBinCountsWhatLiesBetweenItsEdges) {
  const std::vector<float> values = spread_values(2100);
  test::for_each_target([&] {
    const Histogram histogram = histogram_of(values);
    EXPECT_EQ(histogram.zeros(), std::count(values.begin(), values.end(), 0.0F));
    int64_t total = histogram.zeros();
    float reached = -kInfinity;
    for (const Histogram::Bin& bin : histogram.bins()) {
      const auto is_inside = [&](float x) {
        return x > 0 ? bin.low <= x && x < bin.high : bin.low < x && x <= bin.high;
      };
      EXPECT_EQ(bin.count, std::count_if(values.begin(), values.end(), is_inside));
      EXPECT_LE(bin.high - bin.low, std::abs(bin.low) / 128);
      EXPECT_LE(reached, bin.low);
      reached = bin.high;
      total += bin.count;
    }
    EXPECT_EQ(total, 2100);
  });
}

TEST(Histogram, MergesExactlyInAnyOrder) {
  const std::vector<float> values = spread_values(5000);
  Histogram merged = histogram_of(std::span(values).subspan(37));
  merged.merge(histogram_of(std::span(values).first(37)));
  EXPECT_TRUE(merged.bins() == histogram_of(values).bins());
  EXPECT_EQ(merged.zeros(), histogram_of(values).zeros());
}

TEST(Histogram, KeepsTheEndsOfTheFloatsAndLeavesOutWhatIsBeyond) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const float values[] = {kInfinity, -kInfinity, NAN, -NAN, -0.0F, 0, 1e-45F, -kLargest, kLargest};
  const Histogram histogram = histogram_of(values);
  EXPECT_EQ(histogram.zeros(), 2);
  const std::vector<Histogram::Bin> bins = histogram.bins();
  ASSERT_EQ(bins.size(), 3U);
  EXPECT_EQ(bins[0].low, -kLargest);
  EXPECT_EQ(bins[1].low, 0);
  EXPECT_EQ(bins[2].high, kLargest);
}

/// Worked out one element at a time, from its exponent and mantissa.
ChannelHistograms plain_channel_histograms(std::span<const float> values, int64_t channels,
                                           int64_t run, float magnitude) {
  constexpr int kBins = ChannelHistograms::kBins;
  const auto quarter_octave = [](float x) {
    int exponent = 0;
    const float mantissa = std::frexp(std::abs(x), &exponent);
    return 4 * exponent + static_cast<int>(8 * mantissa);
  };
  ChannelHistograms plain(channels);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const float x = values[i];
    const int64_t channel = i / run % channels;
    const int below = x == 0 ? kBins : quarter_octave(magnitude) - quarter_octave(x);
    plain.counts.add(((x < 0 ? kBins : 0) + std::min(below, kBins - 1)) * channels + channel, 1);
    plain.ranges[channel].include({x, x});
  }
  return plain;
}

TEST(Histogram, CountsALargeTensorAsItDoesItsPieces) {
  std::vector<float> values = spread_values(50'001);
  for (size_t i = 0; i < values.size(); i += 3) values[i] = i % 2 == 0 ? 0.0F : -0.0F;
  values[1] = INFINITY;
  Histogram whole;
  Histogram pieces;
  whole.add(values);
  for (const float& value : values) pieces.add({&value, 1});
  EXPECT_EQ(whole.bins(), pieces.bins());
  EXPECT_EQ(whole.zeros(), std::ranges::count(values, 0.0F));
}

TEST(Counters, CountPastOneByteAndKeepTheirCountsAsTheyGrow) {
  Counters<int64_t> counters(2);
  for (int i = 0; i < 250; ++i) counters.increment(0, std::vector{0, 1, 1, 1});
  counters.grow(3);
  counters.add(0, 6);
  counters.add(2, int64_t{1} << 40);
  counters.increment(2, std::vector{0});
  EXPECT_EQ(counters[0], 256);
  EXPECT_EQ(counters[1], 750);
  EXPECT_EQ(counters[2], (int64_t{1} << 40) + 1);
}

TEST(ChannelHistograms, AgreeWithAPlainLoopAlongEveryAxis) {
  for (const Shape& shape : {Shape{1, 5, 1031}, Shape{1031, 2, 3}}) {
    Tensor tensor = test::random_tensor(DType::fp32, shape);
    const std::vector<float> values = spread_values(shape.count());
    std::copy(values.begin(), values.end(), tensor.mutable_values<float>().begin());
    const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
    const float magnitude = std::max(-*least, *greatest);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const ChannelHistograms expected =
          plain_channel_histograms(values, shape[axis], tensor.view().strides[axis], magnitude);
      test::for_each_target([&] {
        ChannelHistograms found(shape[axis]);
        found.add(tensor.view(), axis, magnitude);
        EXPECT_EQ(found.counts, expected.counts);
        for (int64_t channel = 0; channel < shape[axis]; ++channel) {
          EXPECT_EQ(found.ranges[channel].low, expected.ranges[channel].low);
          EXPECT_EQ(found.ranges[channel].high, expected.ranges[channel].high);
        }
      });
    }
  }
}

TEST(Tally, AgreesWithPlainLoopsAtEveryLength) {
  const std::vector<float> x = spread_values(40);
  test::for_each_target([&] {
    kernels::ErrorSums expected;
    int64_t outside = 0;
    for (int64_t count = 1; count < 40; ++count) {
      const double reference = x[count - 1];
      const double actual = x[count];
      expected.signal += reference * reference;
      expected.noise += (actual - reference) * (actual - reference);
      expected.actual += actual * actual;
      expected.max_error = std::max(expected.max_error, std::abs(actual - reference));
      outside += reference < 0.5 || reference > 4 ? 1 : 0;

      const kernels::ErrorSums sums = kernels::sum_errors(x.data(), x.data() + 1, count);
      EXPECT_NEAR(sums.signal, expected.signal, 1e-9);
      EXPECT_NEAR(sums.noise, expected.noise, 1e-9);
      EXPECT_NEAR(sums.actual, expected.actual, 1e-9);
      EXPECT_EQ(sums.max_error, expected.max_error);
      EXPECT_EQ(kernels::count_outside(x.data(), count, 0.5, 4), outside);
    }
  });
}

}  // namespace
}  // namespace russet::analysis
