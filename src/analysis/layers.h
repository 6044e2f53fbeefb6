#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/use_def.h"

// What a layer is, when two versions of a function are compared.

namespace russet::analysis {

/// The values that A and B share, by their names and declared shapes.
struct Matching {
  /// From B's ids to A's: the results of layers, and what enters them from outside, such as inputs,
  /// states and the variables of loops.
  std::map<ir::ValueId, ir::ValueId> shared;

  struct Layer {
    /// Makes `in_a`.
    const ir::Operation* op;
    ir::ValueId in_a;
    ir::ValueId in_b;
  };
  /// In A's order.
  std::vector<Layer> layers;
};

/// A layer is a float value that A computes from its inputs, by an op that does more than move,
/// cast or quantize it; or one that A returns. If only the latter are shared, nothing is.
Matching match_layers(const ir::Function& a, const ir::Function& b);

/// The ops by which B computes one value from the nearest shared ones.
struct Cutout {
  /// Its one output is the value 0.
  ir::Function function;
  /// For each value of `function`, its id in B.
  std::vector<ir::ValueId> origins;
};

/// For each value that an op makes, that op's place in the order of the function.
std::vector<uint32_t> op_positions(const ir::Function& function);

/// Nothing if that takes control flow, chance, or something from outside that is not shared.
std::optional<Cutout> cut_out(const ir::Function& b, const ir::UseDef& uses,
                              const std::vector<uint32_t>& positions, ir::ValueId value,
                              const Matching& matching);

/// The PyTorch module that an op came from, as the name of its weight tells it: "layer1_0_conv1".
/// Empty if that does not.
std::string module_of(const ir::Function& function, const ir::Operation& op);

/// For each value, whether it depends on more than constants.
std::vector<bool> varying_values(const ir::Function& function);

}  // namespace russet::analysis
