#include "runtime/executor.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "base/report_progress.h"

namespace russet::runtime {
namespace {

using ValueIds = std::vector<ir::ValueId>;

TensorView view_of(const ir::Function& function, ir::ValueId id, const Workspace& workspace) {
  const Slot& slot = workspace.slots[id];
  return TensorView::row_major(slot.data(), backend::compute_dtype(function[id].type.dtype),
                               slot.shape());
}

/// Writes all that a segment's plan depends on into the workspace's key.
void make_key(const Segment& segment, Workspace& workspace) {
  std::string& key = workspace.plan_key;
  const auto append = [&](const void* data, size_t bytes) {
    if (bytes > 0) key.append(static_cast<const char*>(data), bytes);
  };
  key.clear();
  append(&segment.index, sizeof segment.index);
  for (const ir::ValueId id : segment.inputs) {
    const Shape& shape = workspace.slots[id].shape();
    key.push_back(static_cast<char>(shape.rank()));
    append(shape.begin(), shape.rank() * sizeof(int64_t));
  }
  for (const ir::ValueId id : segment.pinned) {
    append(workspace.slots[id].data(), workspace.slots[id].bytes());
  }
}

/// SplitMix64's output function, which makes neighbouring numbers unrelated.
uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

}  // namespace

/// One walk through the function's blocks.
class Executor::Run {
 public:
  Run(const Executor& executor, Workspace& workspace, const RunContext& context)
      : executor_(executor), workspace_(workspace), context_(context) {}

  void run_block(const ir::Block& block, const Segments& segments) {
    observe_slots(block.inputs);
    for (const Segment& segment : segments) {
      run_plan(*executor_.plan_for(segment, workspace_, context_));
      if (segment.control == nullptr) continue;
      try {
        segment.control->type == "cond" ? run_cond(segment) : run_loop(segment);
      } catch (Error& error) {
        error.locate({.op = ir::describe(executor_.function_, *segment.control)});
        throw;
      }
      observe_slots(segment.control->outputs);
    }
  }

 private:
  void run_plan(const Plan& plan) {
    const auto observer = [&](ir::ValueId id, const TensorView& tensor) { observe(id, tensor); };
    const auto next_seed = [&] { return scramble(++executor_.next_seed_); };
    plan.run(workspace_.scratch, [&](ir::ValueId id) -> Slot& { return workspace_.slots[id]; },
             {observer, next_seed, context_.progress, context_.profiler});
  }

  void run_cond(const Segment& segment) {
    const ir::Operation& op = *segment.control;
    const size_t taken = is_true(op.input("pred")) ? 0 : 1;
    run_block(op.blocks[taken], segment.blocks[taken]);
    copy(op.blocks[taken].outputs, op.outputs);
  }

  /// The op's outputs carry the loop's variables.
  void run_loop(const Segment& segment) {
    const ir::Operation& op = *segment.control;
    const ir::Block& condition = op.blocks[0];
    const ir::Block& body = op.blocks[1];
    copy(op.find("loop_vars")->values, op.outputs);
    for (;;) {
      if (context_.progress != nullptr) report_progress(*context_.progress, {"running"});
      copy(op.outputs, condition.inputs);
      run_block(condition, segment.blocks[0]);
      if (!is_true(condition.outputs.front())) break;
      check_limit(Limit::loop_iterations, ++iterations_, "turns of loops are in one run");
      copy(op.outputs, body.inputs);
      run_block(body, segment.blocks[1]);
      copy(body.outputs, op.outputs);
    }
  }

  bool is_true(ir::ValueId id) const {
    const Slot& slot = workspace_.slots[id];
    require(slot.shape().count() == 1, "a condition must be one value, not {}", slot.shape());
    return *static_cast<const int32_t*>(slot.data()) != 0;
  }

  void copy(const ValueIds& from, const ValueIds& to) {
    for (size_t i = 0; i < to.size(); ++i) {
      workspace_.slots[to[i]].copy_from(workspace_.slots[from[i]]);
    }
  }

  void observe_slots(const ValueIds& ids) {
    for (const ir::ValueId id : ids) {
      if (executor_.watched_[id]) observe(id, view_of(executor_.function_, id, workspace_));
    }
  }

  void observe(ir::ValueId id, const TensorView& tensor) {
    if (context_.observer != nullptr) context_.observer->observe(executor_.source_, id, tensor);
  }

  const Executor& executor_;
  Workspace& workspace_;
  const RunContext& context_;
  int64_t iterations_ = 0;
};

Executor::Executor(const ir::Function& function, const ir::Function& source,
                   const ValueIds& watched, const SessionOptions& options)
    : function_(function),
      source_(source),
      uses_(function),
      constants_(function, uses_, options.precision, *options.backend),
      body_(cut_into_segments(constants_, uses_)),
      watched_(function.values.size()),
      compiler_(options.backend->make_compiler(
          {constants_, uses_, options.precision, options.caching ? &*options.caching : nullptr})),
      next_seed_(scramble(options.seed)) {
  for (const ir::ValueId id : watched) watched_[id] = true;
}

void Executor::run(Workspace& workspace, const RunContext& context) const {
  Run(*this, workspace, context).run_block(function_.body, body_);
  // Only now has every segment been planned.
  if (compiler_->has_unsaved_work()) {
    const std::lock_guard lock(planning_);
    compiler_->save();
  }
}

std::shared_ptr<const Plan> Executor::plan_for(const Segment& segment, Workspace& workspace,
                                               const RunContext& context) const {
  make_key(segment, workspace);
  if (auto plan = plans_.find(workspace.plan_key)) return plan;
  const std::lock_guard lock(planning_);
  if (auto plan = plans_.find(workspace.plan_key)) return plan;
  auto plan = std::make_shared<const Plan>(make_plan(segment, workspace, context));
  plans_.add(segment.index, workspace.plan_key, plan);
  return plan;
}

Plan Executor::make_plan(const Segment& segment, const Workspace& workspace,
                         const RunContext& context) const {
  FoldingScope scope(&constants_);
  backend::Subgraph subgraph{.outputs = segment.outputs, .progress = context.progress};
  for (const ir::ValueId id : segment.inputs) {
    if (std::binary_search(segment.pinned.begin(), segment.pinned.end(), id)) {
      scope.pin(id, Tensor::copy_of(view_of(function_, id, workspace)));
    } else {
      scope.add_input(id, workspace.slots[id].shape());
      subgraph.inputs.push_back(id);
    }
  }
  for (const ir::Operation& op : segment.ops) {
    for (const ir::ValueId id : op.outputs) {
      if (watched_[id]) subgraph.observed.push_back(id);
    }
    const bool constant = !op.outputs.empty() && constants_.is_constant(op.outputs.front());
    if (!constant && !scope.add_op(op)) subgraph.ops.push_back(&op);
  }
  return {*compiler_, scope, subgraph};
}

}  // namespace russet::runtime
