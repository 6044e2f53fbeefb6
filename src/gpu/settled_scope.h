#pragma once

#include <set>

#include "gpu/lowering.h"

namespace russet::gpu {

/// Arranges a subgraph that has guesses, so that they cost no crossing. What follows from the
/// inputs' shapes and positions comes first, for the host to compute and the device's steps to be
/// fitted to. The shape of any other value is known in this scope, and its `shape` op only checks
/// it.
class SettledScope final : public ops::Scope {
 public:
  SettledScope(const ops::Scope& scope, const backend::Subgraph& subgraph, const Context& context);

  const std::vector<const ir::Operation*>& ops() const { return ops_; }
  const std::set<ir::ValueId>& guessed() const { return guessed_; }
  bool is_guess(const ir::Operation& op) const {
    return !op.outputs.empty() && guessed_.contains(op.outputs.front());
  }

  ops::TensorType type(ir::ValueId id) const override { return scope_.type(id); }
  bool is_known(ir::ValueId id) const override {
    return settled_.contains(id) || scope_.is_known(id);
  }
  bool is_constant(ir::ValueId id) const override { return scope_.is_constant(id); }
  Tensor value(ir::ValueId id) const override { return scope_.value(id); }

 private:
  const ops::Scope& scope_;
  std::vector<const ir::Operation*> ops_;
  std::set<ir::ValueId> guessed_;
  std::set<ir::ValueId> settled_;
};

}  // namespace russet::gpu
