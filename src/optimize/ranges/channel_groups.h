#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/statistics.h"
#include "ir/use_def.h"

namespace russet::optimize {

/// Values whose channels can all be divided by the same scales without changing what the function
/// computes, if the weights of the layers that read them are multiplied to match.
struct ChannelGroup {
  /// Whether the values are sequences, with the channels last.
  bool is_sequence() const { return axis > 1; }

  int axis = 0;
  int64_t channels = 0;
  /// Joined by ops that commute with a positive scale, such as `relu`, pools and sums.
  std::vector<ir::ValueId> values;
  /// The layers and norms that make the values, and whose constants can take the division. If there
  /// are none, the group is one value, and only its layers may see it divided.
  std::vector<const ir::Operation*> sources;
  /// The `conv` and `linear` ops that read the values.
  std::vector<const ir::Operation*> layers;
};

/// The groups that the inputs of convolutions and linear layers fall into. They do not overlap.
std::vector<ChannelGroup> find_channel_groups(const ir::Function& function, const ir::UseDef& uses);

/// The axis of each value in a group.
analysis::ChannelAxes channel_axes(const ir::Function& function);

/// Null unless the channels of a value were seen, and were finite.
const analysis::ChannelHistograms* channels_of(const analysis::FunctionStatistics& statistics,
                                               ir::ValueId value);

/// The weight of a `conv` or `linear`, as [rows, columns, taps]. A grouped convolution's row reads
/// only some of the channels.
struct WeightLayout {
  /// Nothing unless the shape suits an input with so many channels.
  static std::optional<WeightLayout> of(const Shape& weight, int64_t channels);

  int64_t first_channel(int64_t row) const { return row / (rows / groups) * columns; }
  /// Converts a row of a weight in this layout to floats.
  void read_row(const Tensor& weight, int64_t row, std::vector<float>& values) const;

  int64_t rows;
  int64_t columns;
  int64_t taps;
  int64_t groups;
};

}  // namespace russet::optimize
