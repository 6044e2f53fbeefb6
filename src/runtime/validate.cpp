#include "runtime/validate.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "ir/custom_code.h"
#include "ops/registry.h"
#include "runtime/state_access.h"

namespace russet::runtime {
namespace {

using ValueIds = std::vector<ir::ValueId>;

void check_passing(const ir::Function& function, const ValueIds& from, const ValueIds& to) {
  require(from.size() == to.size(), "{} values are passed where {} are needed", from.size(),
          to.size());
  for (size_t i = 0; i < to.size(); ++i) {
    const DType given = function[from[i]].type.dtype;
    const DType needed = function[to[i]].type.dtype;
    require(is_float(given) == is_float(needed), "'{}' is {}, but is given {}",
            function[to[i]].name, needed, given);
  }
}

void refuse_states(const ir::Function& function, const ValueIds& values) {
  for (const ir::ValueId id : values) {
    require(function[id].type.kind != ir::TypeKind::state,
            "the state '{}' can only be used by read_state and write_state", function[id].name);
  }
}

/// A state is no tensor: only its two ops take one.
void check_states(const ir::Function& function, const ValueIds& states, const ir::Operation& op) {
  const bool takes_state = op.type == "read_state" || op.type == "write_state";
  for (const auto& [parameter, values] : op.inputs) {
    if (takes_state && parameter == "input") {
      require(std::binary_search(states.begin(), states.end(), values[0]), "'{}' is not a state",
              function[values[0]].name);
    } else {
      refuse_states(function, values);
    }
  }
  refuse_states(function, op.outputs);
  for (const ir::Block& block : op.blocks) {
    refuse_states(function, block.inputs);
    refuse_states(function, block.outputs);
  }
}

void check_blocks(const ir::Function& function, const ir::Operation& op) {
  const bool is_custom = op.type == ir::kCustomOp && !function.custom_layers.empty();
  require(is_custom || op.type != ir::kCustomOp, "no function stands for it");
  const size_t blocks = op.type == "cond" || op.type == "while_loop" ? 2 : (is_custom ? 1 : 0);
  require(op.blocks.size() == blocks, "the op needs {} blocks, not {}", blocks, op.blocks.size());
  if (op.type == "cond") {
    for (const ir::Block& branch : op.blocks) {
      check_passing(function, {}, branch.inputs);
      check_passing(function, branch.outputs, op.outputs);
    }
  } else if (op.type == "while_loop") {
    const ValueIds& condition = op.blocks[0].outputs;
    require(condition.size() == 1 && function[condition[0]].type.dtype == DType::boolean,
            "a loop's condition must return one bool");
    check_passing(function, op.find("loop_vars")->values, op.outputs);
    for (const ir::Block& block : op.blocks) check_passing(function, op.outputs, block.inputs);
    check_passing(function, op.blocks[1].outputs, op.outputs);
  }
}

}  // namespace

std::vector<std::string> unsupported_ops(const ir::Function& function,
                                         const backend::Backend& backend) {
  std::set<std::string> types;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    const ops::Definition* definition = ops::find_definition(op.type, function.opset);
    const bool runs = definition != nullptr &&
                      (definition->effect == ops::Effect::executor || backend.supports(op.type));
    if (!runs) types.insert(op.type);
  });
  return {types.begin(), types.end()};
}

void validate(const ir::Function& function) {
  const ops::Scope scope(function);
  ValueIds states = states_of(function);
  std::sort(states.begin(), states.end());
  refuse_states(function, function.body.outputs);
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    at_place({.op = ir::describe(function, op)}, [&] {
      ops::check_signature(ops::Call(scope, op));
      check_blocks(function, op);
      check_states(function, states, op);
    });
  });
}

}  // namespace russet::runtime
