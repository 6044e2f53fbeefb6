#include "runtime/pure_function.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "ir/use_def.h"

namespace russet::runtime {
namespace {

/// For each state, the value that it holds at some point of the program.
using CurrentValues = std::map<ir::ValueId, ir::ValueId>;

/// Threads states through a function as ordinary values.
class StateThreader {
 public:
  explicit StateThreader(ir::Function& function) : function_(function) {}

  void thread(ir::Block& block, CurrentValues& current) {
    for (ir::Operation& op : block.operations) {
      if (op.type == "read_state") {
        op.inputs = {{"x", {value_of(op, current)}}};
        op.type = "identity";
      } else if (op.type == "write_state") {
        // A value of its own, so that no two states ever share one.
        ir::ValueId& value = value_of(op, current);
        value = new_version(op.input("input"));
        op = {"identity", op.name, {{"x", {op.input("data")}}}, {value}};
      } else if (!op.blocks.empty()) {
        thread_through(op, current);
      }
    }
  }

 private:
  /// Makes each state that the blocks write one more result of the `cond`, or variable of the loop.
  void thread_through(ir::Operation& op, CurrentValues& current) {
    const std::vector<ir::ValueId> written = written_states(op, current);
    const bool loop = op.type == "while_loop";
    for (ir::Block& block : op.blocks) {
      const bool condition = loop && &block == &op.blocks.front();
      CurrentValues inner = current;
      for (const ir::ValueId state : written) {
        if (loop) inner[state] = block.inputs.emplace_back(new_version(state));
      }
      const CurrentValues on_entry = inner;
      thread(block, inner);
      if (condition && inner != on_entry) {
        fail(ErrorCode::unsupported, "a loop's condition cannot write a state");
      }
      for (const ir::ValueId state : written) {
        if (!condition) block.outputs.push_back(inner[state]);
      }
    }
    for (const ir::ValueId state : written) {
      if (loop) op.inputs.front().values.push_back(current[state]);
      current[state] = op.outputs.emplace_back(new_version(state));
    }
  }

  static std::vector<ir::ValueId> written_states(const ir::Operation& op,
                                                 const CurrentValues& current) {
    std::vector<ir::ValueId> written;
    for (const auto& entry : current) {
      bool found = false;
      for (const ir::Block& block : op.blocks) {
        ir::for_each_op(block, [&](const ir::Operation& nested) {
          found |= nested.type == "write_state" && nested.input("input") == entry.first;
        });
      }
      if (found) written.push_back(entry.first);
    }
    return written;
  }

  ir::ValueId& value_of(const ir::Operation& op, CurrentValues& current) const {
    const auto found = current.find(op.input("input"));
    require(found != current.end(), "{}: '{}' is not a state", ir::describe(function_, op),
            function_[op.input("input")].name);
    return found->second;
  }

  ir::ValueId new_version(ir::ValueId state) {
    ir::Value version = function_[state];
    version.type.kind = ir::TypeKind::tensor;
    return function_.add(std::move(version));
  }

  ir::Function& function_;
};

decltype(Scores::labels) labels_of(const ir::Value& classes) {
  if (!classes.constant) fail(ErrorCode::bad_model, "a classifier's labels must be constant");
  if (classes.constant->dtype() == DType::string) return classes.constant->strings();
  const Tensor numbers = classes.constant->tensor().as(DType::int64);
  return std::vector(numbers.values<int64_t>().begin(), numbers.values<int64_t>().end());
}

std::optional<PureFunction::Classifier> take_classifier(ir::Function& function) {
  std::vector<ir::Operation>& ops = function.body.operations;
  const auto op = std::find_if(ops.begin(), ops.end(),
                               [](const ir::Operation& each) { return each.type == "classify"; });
  if (op == ops.end()) return std::nullopt;
  require(op->outputs.size() == 2, "classify needs 2 outputs, not {}", op->outputs.size());
  PureFunction::Classifier classifier{op->input("probabilities"),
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

bool is_pure(const ir::Function& function) {
  bool pure =
      std::none_of(function.body.inputs.begin(), function.body.inputs.end(),
                   [&](ir::ValueId id) { return function[id].type.kind == ir::TypeKind::state; });
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    pure = pure && op.type != "classify" && !op.type.ends_with("_state");
  });
  return pure;
}

}  // namespace

PureFunction purify(const ir::Function& source) {
  if (is_pure(source)) return {{std::shared_ptr<void>(), &source}};
  const auto copy = std::make_shared<ir::Function>(source);
  PureFunction pure{copy};
  ir::Function& function = *copy;

  CurrentValues current;
  for (const ir::ValueId input : function.body.inputs) {
    if (function[input].type.kind == ir::TypeKind::state) current[input] = input;
  }
  StateThreader(function).thread(function.body, current);
  for (const auto& [before, after] : current) {
    pure.states.push_back({before, after});
    function.body.outputs.push_back(after);
  }

  pure.classifier = take_classifier(function);
  ir::for_each_op(function.body, [](const ir::Operation& op) {
    if (op.type == "classify") fail(ErrorCode::unsupported, "a model can classify only once, last");
  });
  return pure;
}

}  // namespace russet::runtime
