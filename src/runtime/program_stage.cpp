#include "runtime/program_stage.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/convert.h"
#include "base/fail.h"
#include "ir/sequences.h"
#include "runtime/state_access.h"
#include "runtime/validate.h"

namespace russet::runtime {
namespace {

using ValueIds = std::vector<ir::ValueId>;

const ir::Function& validated(const ir::Function& function) {
  validate(function);
  return function;
}

/// The values among `candidates` that the features name.
ValueIds match(const ir::Function& function, const ValueIds& candidates,
               const std::vector<FeatureDescription>& features) {
  std::unordered_map<std::string_view, ir::ValueId> by_name;
  for (const ir::ValueId id : candidates) by_name.emplace(function[id].name, id);
  ValueIds ids;
  for (const FeatureDescription& feature : features) {
    const auto found = by_name.find(feature.name);
    require(found != by_name.end(), "the program lacks the feature '{}'", feature.name);
    ids.push_back(found->second);
  }
  return ids;
}

Scores scores_of(const TensorView& probabilities, const RunnableFunction::Classifier& classifier) {
  Scores scores{classifier.labels};
  scores.values.resize(std::visit([](const auto& labels) { return labels.size(); }, scores.labels));
  require(!scores.values.empty() && probabilities.shape.count() == std::ssize(scores.values),
          "the classifier has {} labels, but its scores have the shape {}", scores.values.size(),
          probabilities.shape);
  convert(probabilities,
          MutableTensorView::row_major(scores.values.data(), DType::fp64, probabilities.shape));
  return scores;
}

Feature best_label(const Scores& scores) {
  const auto best = std::max_element(scores.values.begin(), scores.values.end());
  return std::visit(
      [&](const auto& labels) { return Feature(labels[best - scores.values.begin()]); },
      scores.labels);
}

/// The sequence of those of a batch's rows.
Feature best_labels(const TensorView& probabilities, const ir::Labels& labels) {
  const auto pick = [&]<typename Label>(const std::vector<Label>& all) {
    std::vector<Label> best;
    const auto* row = static_cast<const float*>(probabilities.data);
    for (int64_t i = 0; i < probabilities.shape[0]; ++i, row += all.size()) {
      best.push_back(all[std::max_element(row, row + all.size()) - row]);
    }
    return ir::sequence_of(std::move(best));
  };
  return std::visit(pick, labels);
}

const Tensor& state_named(const std::string& name, const RunContext& context) {
  if (context.states == nullptr) {
    fail(ErrorCode::bad_argument, "the model is stateful; pass it a state from make_state()");
  }
  const auto found = context.states->tensors().find(name);
  if (found == context.states->tensors().end()) {
    fail(ErrorCode::bad_argument, "the state lacks '{}'; it was made by another model", name);
  }
  return found->second;
}

}  // namespace

ProgramStage::ProgramStage(const ir::Function& function, const Interface& interface,
                           const StageSetup& setup)
    : Stage(interface, *setup.options.backend),
      precision_(setup.options.precision),
      runnable_(make_runnable(validated(function))),
      function_(*runnable_.function),
      inputs_(match(function, function.body.inputs, interface.inputs)),
      outputs_(match(function, function.body.outputs, interface.outputs)),
      states_(states_of(function)),
      executor_(function_, function, setup.watch ? setup.watch(function) : ValueIds(),
                setup.options) {
  const std::set<ir::ValueId> described(inputs_.begin(), inputs_.end());
  for (const ir::ValueId id : function.body.inputs) {
    require(described.contains(id) || function[id].type.kind == ir::TypeKind::state,
            "the model does not describe the input '{}' that its program takes", function[id].name);
  }
}

Features ProgramStage::run(const Features& inputs, const RunContext& context) const {
  const auto workspace = workspaces_.borrow(backend_, function_.values.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto given = inputs.find(interface_.inputs[i].name);
    const InputTarget target = target_of(i, *workspace);
    given != inputs.end() ? load_input(given->second, target) : load_default(target);
  }
  execute(*workspace, context);
  Features outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs.emplace(interface_.outputs[i].name, output_feature(i, *workspace));
  }
  return outputs;
}

void ProgramStage::run_into(std::span<const InputBuffer> inputs,
                            std::span<const OutputBuffer> outputs,
                            const RunContext& context) const {
  const auto workspace = workspaces_.borrow(backend_, function_.values.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto given = std::find_if(inputs.begin(), inputs.end(), [&](const InputBuffer& input) {
      return input.name == interface_.inputs[i].name;
    });
    const InputTarget target = target_of(i, *workspace);
    given != inputs.end() ? load_input(given->view, target) : load_default(target);
  }
  execute(*workspace, context);
  for (const OutputBuffer& output : outputs) {
    const ir::ValueId id = outputs_[output_names_.index_of(output.name)];
    copy_output(view_of(id, *workspace), output.view, output.name, backend_);
  }
}

InputTarget ProgramStage::target_of(size_t input, Workspace& workspace) const {
  const FeatureDescription& description = interface_.inputs[input];
  const DType dtype = function_[inputs_[input]].type.dtype;
  const bool rounds = dtype == DType::fp16 && precision_ != Precision::fp32;
  return {description, dtype, rounds, workspace.slots[inputs_[input]], backend_};
}

void ProgramStage::execute(Workspace& workspace, const RunContext& context) const {
  for (const ir::ValueId id : inputs_) {
    // A description cannot declare a scalar, and has the shape [1] in its place.
    const ir::Type& type = function_[id].type;
    Slot& slot = workspace.slots[id];
    if (type.ranked && type.shape.rank() == 0 && slot.shape().count() == 1) {
      slot.borrow(slot.data(), {});
    }
  }
  for (const ir::ValueId state : states_) {
    const ir::Value& declared = function_[state];
    const Tensor& contents = state_named(declared.name, context);
    const DType dtype = backend::state_dtype(declared.type.dtype, precision_);
    if (contents.shape() != declared.type.shape || contents.dtype() != dtype) {
      fail(ErrorCode::bad_argument, "the state '{}' is {} {}, but the model has {} {}",
           declared.name, contents.dtype(), contents.shape(), dtype, declared.type.shape);
    }
    workspace.slots[state].borrow(contents.bytes().data(), contents.shape());
  }

  executor_.run(workspace, context);
}

TensorView ProgramStage::view_of(ir::ValueId id, const Workspace& workspace) const {
  const ir::Value& value = function_[id];
  if (runnable_.classifier &&
      (id == runnable_.classifier->label_output || id == runnable_.classifier->scores_output)) {
    fail(ErrorCode::bad_argument, "'{}' is not an array", value.name);
  }
  return workspace.slots[id].view(value.type.dtype);
}

Feature ProgramStage::output_feature(size_t output, const Workspace& workspace) const {
  const ir::ValueId id = outputs_[output];
  const auto& classifier = runnable_.classifier;
  if (!classifier || (id != classifier->label_output && id != classifier->scores_output)) {
    return make_output(view_of(id, workspace), interface_.outputs[output]);
  }
  TensorView probabilities = view_of(classifier->probabilities, workspace);
  if (const Shape shape = probabilities.shape;
      shape.rank() == 2 && shape[0] > 1 && shape[1] > 0 &&
      std::cmp_equal(shape[1], ir::count_of(classifier->labels))) {
    if (id == classifier->scores_output) return Tensor::copy_of(probabilities).as(DType::fp64);
    return best_labels(probabilities, classifier->labels);
  }
  Scores scores = scores_of(probabilities, *classifier);
  return id == classifier->label_output ? best_label(scores) : std::move(scores);
}

}  // namespace russet::runtime
