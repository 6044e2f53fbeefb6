#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/fork_safe_mutex.h"
#include "runtime/folding_scope.h"
#include "runtime/plan_cache.h"
#include "runtime/run_context.h"
#include "runtime/segments.h"
#include "runtime/session_options.h"

namespace russet::runtime {

/// Runs a function from slots to slots, planning each segment once for each set of input shapes.
class Executor {
 public:
  /// `function` is a pure form of `source`, with the same value ids. Observers are told of
  /// `source`. Both must outlive the executor, and so must the back end.
  Executor(const ir::Function& function, const ir::Function& source,
           const std::vector<ir::ValueId>& watched, const SessionOptions& options);

  /// Reads the slots of the function's inputs, and fills those of its outputs.
  void run(Workspace& workspace, const RunContext& context) const;

 private:
  class Run;

  std::shared_ptr<const Plan> plan_for(const Segment& segment, Workspace& workspace,
                                       const RunContext& context) const;
  Plan make_plan(const Segment& segment, const Workspace& workspace,
                 const RunContext& context) const;

  const ir::Function& function_;
  const ir::Function& source_;
  const ir::UseDef uses_;
  const FoldingScope constants_;
  const Segments body_;
  std::vector<bool> watched_;

  /// Guards `compiler_`, and the folding that `constants_` does.
  mutable ForkSafeMutex planning_;
  const std::unique_ptr<backend::Compiler> compiler_;
  mutable PlanCache plans_;
  mutable std::atomic<uint64_t> next_seed_;
};

}  // namespace russet::runtime
