#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backend/compiler.h"
#include "runtime/workspace.h"

namespace russet::runtime {

/// A compiled subgraph, and the shapes of its outputs. It never changes, so threads share it.
class Plan {
 public:
  /// For an executable with no outputs.
  explicit Plan(std::unique_ptr<const backend::Executable> executable)
      : executable_(std::move(executable)) {}
  Plan(backend::Compiler& compiler, const ops::Scope& scope, const backend::Subgraph& subgraph);

  /// Sizes the scratch and the outputs' slots, and runs.
  void run(Buffer& scratch, FunctionRef<Slot&(ir::ValueId)> slot_of,
           const backend::Hooks& hooks) const;

  /// An estimate of the memory that would be freed with this plan.
  int64_t bytes() const { return executable_->private_bytes(); }

 private:
  std::unique_ptr<const backend::Executable> executable_;
  std::vector<std::pair<ir::ValueId, Shape>> outputs_;
};

}  // namespace russet::runtime
