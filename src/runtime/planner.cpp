#include "runtime/planner.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "backend/journal.h"
#include "runtime/guessing_scope.h"
#include "runtime/state_access.h"

namespace russet::runtime {
namespace {

/// A wrong guess costs a new plan, so it takes this many right ones to make up for it.
constexpr int kDoubtPerMiss = 16;
/// A segment that reaches this has exact plans from then on, which a repeated length can reuse.
constexpr int kMostDoubt = 4 * kDoubtPerMiss;

bool is_pinned(const Segment& segment, ir::ValueId id) {
  return std::binary_search(segment.pinned.begin(), segment.pinned.end(), id);
}

bool guesses_right(const Plan& plan, backend::Journal& journal,
                   FunctionRef<void(const Plan&)> run) {
  const size_t start = journal.checkpoint();
  try {
    run(plan);
    return true;
  } catch (const backend::WrongGuess&) {
    journal.roll_back(start);
    return false;
  }
}

}  // namespace

Planner::Planner(const ir::Function& function, const ir::Function& source,
                 const std::vector<ir::ValueId>& watched, const SessionOptions& options)
    : function_(function),
      uses_(function),
      constants_(function, uses_, options.precision, *options.backend),
      body_(cut_into_segments(constants_, uses_, options.backend->pins_positions())),
      watched_(function.values.size()),
      compiler_(options.backend->make_compiler(
          {constants_, uses_, options.precision, options.caching ? &*options.caching : nullptr})) {
  for (const ir::ValueId id : watched) {
    watched_[id] = true;
    if (!options.summarize) continue;
    if (const auto request = options.summarize(source, id)) summaries_[id] = *request;
  }
  // An observer would see the values of a wrong guess.
  if (watched.empty() && !states_of(function).empty()) {
    loose_inputs_ = masks_of_any_length(function, uses_);
    doubts_ = std::vector<std::atomic<int>>(body_.size());
  }
}

void Planner::run_planned(const Segment& segment, Workspace& workspace, const RunContext& context,
                          FunctionRef<void(const Plan&)> run) const {
  std::atomic<int>* doubt = doubt_of(segment);
  if (doubt != nullptr && *doubt < kMostDoubt &&
      run_guessing(segment, *doubt, workspace, context, run))
    return;
  make_key(segment, Kind::exact, workspace);
  std::shared_ptr<const Plan> plan = plans_.find(workspace.plan_key);
  if (!plan) {
    const std::lock_guard lock(planning_);
    plan = plans_.find(workspace.plan_key);
    if (!plan) plan = make_plan(segment, Kind::exact, workspace, context);
  }
  run(*plan);
}

void Planner::save() const {
  if (!compiler_->has_unsaved_work()) return;
  const std::lock_guard lock(planning_);
  compiler_->save();
}

std::atomic<int>* Planner::doubt_of(const Segment& segment) const {
  const bool is_in_body =
      !std::less()(&segment, &body_.front()) && !std::less()(&body_.back(), &segment);
  if (doubts_.empty() || !is_in_body) return nullptr;
  const bool can_guess =
      !segment.pinned.empty() || std::any_of(segment.inputs.begin(), segment.inputs.end(),
                                             [&](ir::ValueId id) { return is_loose(id); });
  return can_guess ? &doubts_[&segment - body_.data()] : nullptr;
}

bool Planner::run_guessing(const Segment& segment, std::atomic<int>& doubt, Workspace& workspace,
                           const RunContext& context, FunctionRef<void(const Plan&)> run) const {
  make_key(segment, Kind::guessing, workspace);
  std::shared_ptr<const Plan> plan = plans_.find(workspace.plan_key);
  if (plan && guesses_right(*plan, *context.journal, run)) {
    if (doubt > 0) --doubt;
    return true;
  }
  if (plan) doubt += kDoubtPerMiss;
  {
    // The first example may have been a special case, such as a length of 1.
    const std::lock_guard lock(planning_);
    plan = make_plan(segment, Kind::guessing, workspace, context);
  }
  if (plan && guesses_right(*plan, *context.journal, run)) return true;
  doubt += kDoubtPerMiss;
  return false;
}

bool Planner::is_loose(ir::ValueId id) const {
  return std::find(loose_inputs_.begin(), loose_inputs_.end(), id) != loose_inputs_.end();
}

void Planner::make_key(const Segment& segment, Kind kind, Workspace& workspace) const {
  std::string& key = workspace.plan_key;
  const auto append = [&](const void* data, size_t bytes) {
    if (bytes > 0) key.append(static_cast<const char*>(data), bytes);
  };
  key.clear();
  append(&segment.index, sizeof segment.index);
  key.push_back(static_cast<char>(kind));
  for (const ir::ValueId id : segment.inputs) {
    const Shape& shape = workspace.slots[id].shape();
    const bool drops_last = kind == Kind::guessing && is_loose(id) && shape.rank() > 0;
    key.push_back(static_cast<char>(shape.rank()));
    append(shape.begin(), (shape.rank() - (drops_last ? 1 : 0)) * sizeof(int64_t));
  }
  if (kind == Kind::guessing) return;
  for (const ir::ValueId id : segment.pinned) {
    append(workspace.slots[id].data(), workspace.slots[id].bytes());
  }
}

std::shared_ptr<const Plan> Planner::make_plan(const Segment& segment, Kind kind,
                                               const Workspace& workspace,
                                               const RunContext& context) const {
  const bool guesses = kind == Kind::guessing;
  FoldingScope example(&constants_);
  GuessingScope scope(example);
  backend::Subgraph subgraph{.outputs = segment.outputs, .progress = context.progress};
  // A second try needs the inputs as they were.
  if (!guesses) subgraph.dying = segment.dying;
  for (const ir::ValueId id : segment.inputs) {
    const Slot& slot = workspace.slots[id];
    if (is_pinned(segment, id)) {
      example.pin(id, Tensor::copy_of(slot.view(function_[id].type.dtype)));
      if (!guesses) continue;
      scope.guess_contents(id);
    } else {
      example.add_input(id, slot.shape());
    }
    subgraph.inputs.push_back(id);
    if (guesses && is_loose(id)) {
      scope.guess_shape(id);
      subgraph.loose_inputs.push_back(id);
    }
  }
  for (const ir::Operation& op : segment.ops) {
    for (const ir::ValueId id : op.outputs) {
      if (watched_[id]) subgraph.observed.push_back(id);
      if (summaries_.contains(id)) subgraph.summaries[id] = summaries_.at(id);
    }
    const bool constant = !op.outputs.empty() && constants_.is_constant(op.outputs.front());
    if (!constant && !scope.add_op(op)) subgraph.ops.push_back(&op);
  }
  if (!scope.is_good_example()) return nullptr;
  subgraph.guessed = scope.guessed();
  auto plan = std::make_shared<const Plan>(*compiler_, scope, subgraph);
  plans_.add(segment.index, workspace.plan_key, plan);
  return plan;
}

}  // namespace russet::runtime
