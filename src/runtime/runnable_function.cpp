#include "runtime/runnable_function.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "ir/use_def.h"
#include "runtime/state_access.h"

namespace russet::runtime {
namespace {

decltype(Scores::labels) labels_of(const ir::Value& classes) {
  if (!classes.constant) fail(ErrorCode::bad_model, "a classifier's labels must be constant");
  if (classes.constant->dtype() == DType::string) return classes.constant->strings();
  const Tensor numbers = classes.constant->tensor().as(DType::int64);
  return std::vector(numbers.values<int64_t>().begin(), numbers.values<int64_t>().end());
}

std::optional<RunnableFunction::Classifier> take_classifier(ir::Function& function) {
  std::vector<ir::Operation>& ops = function.body.operations;
  const auto op = std::find_if(ops.begin(), ops.end(),
                               [](const ir::Operation& each) { return each.type == "classify"; });
  if (op == ops.end()) return std::nullopt;
  require(op->outputs.size() == 2, "classify needs 2 outputs, not {}", op->outputs.size());
  RunnableFunction::Classifier classifier{op->input("probabilities"),
                                          labels_of(function[op->input("classes")]), op->outputs[0],
                                          op->outputs[1]};
  for (const ir::ValueId output : op->outputs) std::erase(function.body.outputs, output);
  function.body.outputs.push_back(classifier.probabilities);
  ops.erase(op);

  const ir::UseDef uses(function);
  for (const ir::ValueId output : {classifier.label_output, classifier.scores_output}) {
    if (!uses.consumers(output).empty() || uses.is_returned(output)) {
      fail(ErrorCode::unsupported, "the results of classify can only be outputs of the model");
    }
  }
  return classifier;
}

bool classifies(const ir::Function& function) {
  bool found = false;
  ir::for_each_op(function.body, [&](const ir::Operation& op) { found |= op.type == "classify"; });
  return found;
}

}  // namespace

RunnableFunction make_runnable(const ir::Function& source) {
  const bool is_stateful = !states_of(source).empty();
  if (!is_stateful && !classifies(source)) return {{std::shared_ptr<void>(), &source}};
  const auto copy = std::make_shared<ir::Function>(source);
  if (is_stateful) localize_state_access(*copy);
  RunnableFunction runnable{copy, take_classifier(*copy)};
  if (classifies(*copy)) fail(ErrorCode::unsupported, "a model can classify only once, last");
  return runnable;
}

}  // namespace russet::runtime
