#pragma once

#include <atomic>
#include <vector>

#include "runtime/planner.h"

namespace russet::runtime {

/// Runs a function from slots to slots: its segments in turn, and the control flow between them.
class Executor {
 public:
  /// `function` is the runnable form of `source`, with the same value ids. Observers are told of
  /// `source`. Both must outlive the executor, and so must the back end.
  Executor(const ir::Function& function, const ir::Function& source,
           const std::vector<ir::ValueId>& watched, const SessionOptions& options);

  /// Reads the slots of the function's inputs, and fills those of its outputs. States are written
  /// in place, through the context's journal.
  void run(Workspace& workspace, const RunContext& context) const;

 private:
  class Run;

  const ir::Function& function_;
  const ir::Function& source_;
  backend::Backend& backend_;
  const Precision precision_;
  const Planner planner_;
  mutable std::atomic<uint64_t> next_seed_;
};

}  // namespace russet::runtime
