#pragma once

#include <optional>
#include <vector>

#include "ir/use_def.h"

namespace russet::ops {

/// A float tensor that an op uses as its weight.
struct WeightSite {
  const ir::Operation* op = nullptr;
  ir::ValueId weight = 0;
  /// The axis of the output channels.
  int output_axis = 0;
  /// The axis that is summed over; in a table of `gather`, the first of the others.
  int input_axis = 1;
  /// The value that the weight multiplies, if the op is a product.
  std::optional<ir::ValueId> input;
  /// See WeightParameter.
  std::optional<int> summed_axis;
  /// Whether the op only looks rows of it up.
  bool is_table = false;
};

/// The weights of convolutions, linear and recurrent layers, and the stored operands of `matmul`
/// and tables of `gather`, in program order. All have two axes or more.
std::vector<WeightSite> find_weight_sites(const ir::Function& function, const ir::UseDef& uses);

}  // namespace russet::ops
