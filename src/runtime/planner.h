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

/// Cuts a function into segments, and makes and keeps their plans.
///
/// An exact plan is for one set of input shapes and pinned contents. A language model's would serve
/// a single token, so a stateful function's segments are first given a guessing plan: it leaves out
/// the length of the mask and the pinned contents, and finds out as it runs whether they matter.
class Planner {
 public:
  /// `function` is the runnable form of `source`. It and the back end must outlive the planner.
  Planner(const ir::Function& function, const ir::Function& source,
          const std::vector<ir::ValueId>& watched, const SessionOptions& options);

  const Segments& body() const { return body_; }
  bool is_watched(ir::ValueId id) const { return watched_[id]; }

  /// Calls `run` with a plan for the inputs in the workspace. If that was a wrong guess, its writes
  /// to states are undone, and `run` is called again.
  void run_planned(const Segment& segment, Workspace& workspace, const RunContext& context,
                   FunctionRef<void(const Plan&)> run) const;

  /// Lets the back end store what it has prepared. For when every segment has been planned.
  void save() const;

 private:
  enum class Kind : char { exact, guessing };

  /// Null if the segment's plans are always exact.
  std::atomic<int>* doubt_of(const Segment& segment) const;
  bool run_guessing(const Segment& segment, std::atomic<int>& doubt, Workspace& workspace,
                    const RunContext& context, FunctionRef<void(const Plan&)> run) const;
  bool is_loose(ir::ValueId id) const;
  /// Writes all that a plan depends on into the workspace's key.
  void make_key(const Segment& segment, Kind kind, Workspace& workspace) const;
  /// Makes a plan and keeps it under the workspace's key. Null if the inputs are no good to guess
  /// from.
  std::shared_ptr<const Plan> make_plan(const Segment& segment, Kind kind,
                                        const Workspace& workspace,
                                        const RunContext& context) const;

  const ir::Function& function_;
  const ir::UseDef uses_;
  const FoldingScope constants_;
  const Segments body_;
  std::vector<bool> watched_;
  std::map<ir::ValueId, backend::SummaryRequest> summaries_;
  std::vector<ir::ValueId> loose_inputs_;
  /// For each segment of the body, if the function guesses: wrong guesses raise it, and right ones
  /// lower it.
  mutable std::vector<std::atomic<int>> doubts_;
  /// Guards `compiler_`, and the folding that `constants_` does.
  mutable ForkSafeMutex planning_;
  const std::unique_ptr<backend::Compiler> compiler_;
  mutable PlanCache plans_;
};

}  // namespace russet::runtime
