#include "runtime/executor.h"

#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "base/report_progress.h"
#include "ir/custom_code.h"

namespace russet::runtime {
namespace {

using ValueIds = std::vector<ir::ValueId>;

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
      executor_.planner_.run_planned(segment, workspace_, context_,
                                     [&](const Plan& plan) { run_plan(plan); });
      if (segment.control == nullptr) continue;
      try {
        if (segment.control->type == "cond") run_cond(segment);
        if (segment.control->type == "while_loop") run_loop(segment);
        if (segment.control->type == ir::kCustomOp) run_custom(*segment.control);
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
    const auto summary_observer = [&](ir::ValueId id, const backend::Summary& summary) {
      if (context_.observer != nullptr)
        context_.observer->observe_summary(executor_.source_, id, summary);
    };
    const auto next_seed = [&] { return scramble(++executor_.next_seed_); };
    plan.run(workspace_.scratch, [&](ir::ValueId id) -> Slot& { return slot(id); },
             {observer, summary_observer, next_seed, context_.progress, context_.profiler,
              context_.journal});
  }

  void run_cond(const Segment& segment) {
    const ir::Operation& op = *segment.control;
    const size_t taken = is_true(op.input("pred")) ? 0 : 1;
    run_block(op.blocks[taken], segment.blocks[taken]);
    hand_over(op.blocks[taken], segment.blocks[taken], op.outputs);
  }

  /// The op's outputs carry the loop's variables.
  void run_loop(const Segment& segment) {
    const ir::Operation& op = *segment.control;
    const ir::Block& condition = op.blocks[0];
    const ir::Block& body = op.blocks[1];
    const ValueIds& initial = op.find("loop_vars")->values;
    for (size_t i = 0; i < initial.size(); ++i) slot(op.outputs[i]).copy_from(slot(initial[i]));
    for (;;) {
      if (context_.progress != nullptr) report_progress(*context_.progress, {"running"});
      for (size_t i = 0; i < initial.size(); ++i) {
        slot(condition.inputs[i]).borrow(slot(op.outputs[i]).data(), slot(op.outputs[i]).shape());
      }
      run_block(condition, segment.blocks[0]);
      if (!is_true(condition.outputs.front())) break;
      check_limit(Limit::loop_iterations, ++iterations_, "turns of loops are in one run");
      for (size_t i = 0; i < initial.size(); ++i)
        std::swap(slot(op.outputs[i]), slot(body.inputs[i]));
      run_block(body, segment.blocks[1]);
      hand_over(body, segment.blocks[1], op.outputs);
    }
  }

  void run_custom(const ir::Operation& op) {
    const ir::Function& function = executor_.function_;
    const int32_t index =
        function[op.input("index")].constant.value().tensor().values<int32_t>()[0];
    const ir::CustomCode& code = *executor_.source_.custom_layers.at(index);
    std::vector<Feature> inputs;
    for (const ir::ValueId id : op.find("x")->values) {
      inputs.emplace_back(Tensor::copy_of(slot(id).view(DType::fp32)));
    }
    const std::vector<Feature> results = code.call(std::move(inputs), op.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const auto* array = std::get_if<Tensor>(&results[i]);
      const int rank = function[op.outputs[i]].type.shape.rank();
      require_argument(array != nullptr && array->shape().rank() == rank,
                       "the function for '{}' must return an array of rank {}", code.name, rank);
      void* to = slot(op.outputs[i]).resize(array->shape());
      executor_.backend_.copy(array->view(),
                              MutableTensorView::row_major(to, DType::fp32, array->shape()));
    }
  }

  bool is_true(ir::ValueId id) const {
    const Slot& truth = workspace_.slots[id];
    require(truth.shape().count() == 1, "a condition must be one value, not {}", truth.shape());
    return *static_cast<const int32_t*>(truth.data()) != 0;
  }

  Slot& slot(ir::ValueId id) { return workspace_.slots[id]; }

  /// Gives a block's outputs to the op that holds it.
  void hand_over(const ir::Block& block, const Segments& segments, const ValueIds& to) {
    for (size_t i = 0; i < to.size(); ++i) {
      Slot& from = slot(block.outputs[i]);
      segments.back().movable[i] ? std::swap(from, slot(to[i])) : slot(to[i]).copy_from(from);
    }
  }

  void observe_slots(const ValueIds& ids) {
    for (const ir::ValueId id : ids) {
      if (executor_.planner_.is_watched(id)) observe(id, widened(id));
    }
  }

  /// A slot's contents in their compute type. A state's are converted into the scratch.
  TensorView widened(ir::ValueId id) {
    const ir::Type& type = executor_.function_[id].type;
    TensorView view = slot(id).view(type.dtype);
    if (type.kind != ir::TypeKind::state) return view;
    void* wide = workspace_.scratch.reserve(slot(id).bytes());
    executor_.backend_.copy({view.data, backend::state_dtype(type.dtype, executor_.precision_),
                             view.shape, view.strides},
                            {wide, view.dtype, view.shape, view.strides});
    view.data = wide;
    return view;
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
      backend_(*options.backend),
      precision_(options.precision),
      planner_(function, source, watched, options),
      next_seed_(scramble(options.seed)) {}

void Executor::run(Workspace& workspace, const RunContext& context) const {
  Run(*this, workspace, context).run_block(function_.body, planner_.body());
  planner_.save();
}

}  // namespace russet::runtime
