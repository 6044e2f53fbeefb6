#pragma once

#include <optional>
#include <vector>

#include "ir/use_def.h"

namespace russet::optimize {

/// When the values of a function's body are alive, and where the body can be cut so that each piece
/// can run on all samples before the next one starts. Positions count its ops.
class Timeline {
 public:
  /// The function's access to states must have been localized.
  Timeline(const ir::Function& function, const ir::UseDef& uses);

  /// Nothing for an op in a loop or a branch.
  std::optional<size_t> position_of(const ir::Operation& op) const;
  /// Whether the value differs from run to run: it is neither stored nor a state.
  bool is_activation(ir::ValueId value) const;
  /// Whether an activation is an input, or is computed before a position.
  bool exists_at(ir::ValueId value, size_t position) const { return born_[value] <= position; }
  /// Whether an op from a position on reads the value, or the function returns it.
  bool is_needed_at(ir::ValueId value, size_t position) const { return position < dead_[value]; }
  /// Whether a piece may start at a position.
  bool can_cut_at(size_t position) const { return ties_[position] == 0; }

 private:
  void tie(size_t first, size_t last);
  void tie_accesses(ir::ValueId state);

  const ir::Function& function_;
  const ir::UseDef& uses_;
  /// For each value: the first position at which it exists, and the first at which it is not
  /// needed.
  std::vector<size_t> born_;
  std::vector<size_t> dead_;
  /// How many things that cannot be kept for each sample cross each position.
  std::vector<int> ties_;
};

}  // namespace russet::optimize
