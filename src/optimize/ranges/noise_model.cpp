#include "optimize/ranges/noise_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace russet::optimize {
namespace {

constexpr int64_t kRowsToLookAt = 256;
constexpr double kLargestCode = 127;

/// What a squared error costs in each channel of a result whose mean squares are `powers`, such
/// that errors as large as the result cost 1 in all. Tokens have a few very loud channels, which
/// would decide for all the rest, so there the cost falls with any power above the median.
std::vector<double> costs_of_errors(const std::vector<double>& powers, bool of_tokens) {
  std::vector<double> costs = powers;
  std::sort(costs.begin(), costs.end());
  const double median = costs[costs.size() / 2];
  const double loud = of_tokens && median > 0 ? median : costs.back();
  double whole = 0;
  for (size_t i = 0; i < costs.size(); ++i) {
    costs[i] = 1 / std::max(powers[i], loud);
    whole += costs[i] * powers[i];
  }
  for (double& cost : costs) cost /= whole;
  return costs;
}

}  // namespace

std::optional<NoiseModel> NoiseModel::of(const ir::Function& function, const ChannelGroup& group,
                                         const analysis::FunctionStatistics& statistics) {
  NoiseModel noise;
  noise.is_sequence_ = group.is_sequence();
  noise.importance_.resize(group.channels);
  noise.input_peaks_.resize(group.channels);
  noise.weight_peaks_.resize(group.channels);
  std::set<ir::ValueId> inputs;
  for (const ir::Operation* layer : group.layers) {
    const std::optional<ir::Constant>& weight = function[layer->input("weight")].constant;
    const analysis::ChannelHistograms* input = channels_of(statistics, layer->input("x"));
    if (!weight || input == nullptr || !noise.add_layer(*weight, *input)) return std::nullopt;
    inputs.insert(layer->input("x"));
  }
  noise.inputs_ = static_cast<double>(inputs.size());
  for (const ir::ValueId value : group.values) {
    if (const auto* channels = channels_of(statistics, value)) noise.tensors_.push_back(channels);
  }
  return noise;
}

bool NoiseModel::add_layer(const ir::Constant& weight, const analysis::ChannelHistograms& input) {
  const std::optional<WeightLayout> layout = WeightLayout::of(weight.shape(), input.channels());
  if (!layout) return false;
  Layer layer{*layout, layout->groups > 1 ? 1 : 1 + (layout->rows - 1) / kRowsToLookAt};

  layer.powers.resize(input.channels());
  input.for_each_bin([&](const analysis::ChannelHistograms::Bin& bin) {
    layer.powers[bin.channel] += bin.share * bin.centre() * bin.centre();
  });

  // As `peaks`, the sum of squares over the taps.
  std::vector<double> energies;
  std::vector<double> result_powers;
  std::vector<float> values;
  const Tensor tensor = weight.tensor();
  for (int64_t row = 0; row < layout->rows; row += layer.stride) {
    layout->read_row(tensor, row, values);
    const float* value = values.data();
    const int64_t first = layout->first_channel(row);
    double& result_power = result_powers.emplace_back();
    for (int64_t channel = first; channel < first + layout->columns; ++channel) {
      float& peak = layer.peaks.emplace_back();
      double& energy = energies.emplace_back();
      for (int64_t tap = 0; tap < layout->taps; ++tap, ++value) {
        peak = std::max(peak, std::abs(*value));
        energy += double{*value} * *value;
      }
      weight_peaks_[channel] = std::max(weight_peaks_[channel], peak);
      result_power += energy * layer.powers[channel];
    }
  }
  if (!std::isnormal(std::accumulate(result_powers.begin(), result_powers.end(), 0.0)))
    return false;
  layer.costs = costs_of_errors(result_powers, is_sequence_);

  const double* energy = energies.data();
  for (int64_t row = 0; row < layout->rows; row += layer.stride) {
    double* importance = &importance_[layout->first_channel(row)];
    const double cost = layer.costs[row / layer.stride];
    for (int64_t i = 0; i < layout->columns; ++i) importance[i] += cost * *energy++;
  }
  for (int64_t channel = 0; const Range& likely : extrapolated_ranges(input)) {
    input_peaks_[channel] = std::max(input_peaks_[channel], likely.magnitude());
    ++channel;
  }
  layers_.push_back(std::move(layer));
  return true;
}

double NoiseModel::weight_noise(const Layer& layer, std::span<const float> scales) {
  const WeightLayout& layout = layer.layout;
  std::vector<double> group_powers(layout.groups);
  for (int64_t channel = 0; channel < std::ssize(scales); ++channel) {
    const double scale = scales[channel];
    group_powers[channel / layout.columns] += layer.powers[channel] / (scale * scale);
  }
  double noise = 0;
  const float* peaks = layer.peaks.data();
  for (int64_t row = 0; row < layout.rows; row += layer.stride, peaks += layout.columns) {
    const int64_t first = layout.first_channel(row);
    float peak = 0;
    for (int64_t i = 0; i < layout.columns; ++i)
      peak = std::max(peak, peaks[i] * scales[first + i]);
    const double step = peak / kLargestCode;
    noise +=
        layer.costs[row / layer.stride] * step * step / 12 * group_powers[first / layout.columns];
  }
  return noise * static_cast<double>(layout.taps);
}

RangeAndError NoiseModel::best_range(const analysis::ChannelHistograms& value,
                                     std::span<const float> scales) const {
  // A transformer's rare large values mark the tokens that all others attend to, so clipping them
  // costs far more than its squared error.
  Range unclipped;
  for (size_t i = 0; is_sequence_ && i < value.ranges.size(); ++i) {
    const float scale = scales.empty() ? 1 : scales[i];
    unclipped.include({value.ranges[i].low / scale, value.ranges[i].high / scale});
  }
  return mse_range(distribution_of(value, importance_, scales), unclipped);
}

double NoiseModel::estimate(std::span<const float> scales) const {
  double noise = 0;
  for (const analysis::ChannelHistograms* tensor : tensors_) {
    noise += best_range(*tensor, scales).error / inputs_;
  }
  for (const Layer& layer : layers_) noise += weight_noise(layer, scales);
  return noise;
}

}  // namespace russet::optimize
