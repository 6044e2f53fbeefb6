#pragma once

#include <optional>
#include <span>
#include <vector>

#include "optimize/ranges/channel_groups.h"
#include "optimize/ranges/range_methods.h"

namespace russet::optimize {

/// Estimates, without running anything, how much noise eight bits put into the results of a group's
/// layers. It takes rounding errors to be independent.
class NoiseModel {
 public:
  /// Nothing unless the layers' weights are plain finite constants, and their inputs were seen.
  /// `statistics` must outlive the result.
  static std::optional<NoiseModel> of(const ir::Function& function, const ChannelGroup& group,
                                      const analysis::FunctionStatistics& statistics);

  /// For each channel, the largest magnitude in the layers' inputs, and in their weights.
  std::span<const float> input_peaks() const { return input_peaks_; }
  std::span<const float> weight_peaks() const { return weight_peaks_; }

  /// The best range for one of the group's values, if its channels were divided by `scales`.
  RangeAndError best_range(const analysis::ChannelHistograms& value,
                           std::span<const float> scales = {}) const;
  /// Noise over signal, from activations and weights, if the channels were divided by `scales`.
  double estimate(std::span<const float> scales) const;

 private:
  struct Layer {
    WeightLayout layout;
    /// Only every so many rows are looked at.
    int64_t stride = 1;
    /// For those rows, the largest magnitude in each column.
    std::vector<float> peaks;
    /// For those rows, what a squared error in the result costs.
    std::vector<double> costs;
    /// The mean square of each channel of the input.
    std::vector<double> powers;
  };

  bool add_layer(const ir::Constant& weight, const analysis::ChannelHistograms& input);
  static double weight_noise(const Layer& layer, std::span<const float> scales);

  std::vector<Layer> layers_;
  std::vector<const analysis::ChannelHistograms*> tensors_;
  /// How many different values the layers read.
  double inputs_ = 0;
  bool is_sequence_ = false;
  /// How much an error in each channel matters to the layers.
  std::vector<double> importance_;
  std::vector<float> input_peaks_;
  std::vector<float> weight_peaks_;
};

}  // namespace russet::optimize
