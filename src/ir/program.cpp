#include "ir/program.h"

#include <utility>

#include "base/fail.h"
#include "base/heartbeat.h"

namespace russet::ir {

const Argument* Operation::find(std::string_view parameter) const {
  for (const Argument& argument : inputs) {
    if (argument.parameter == parameter && !argument.values.empty()) return &argument;
  }
  return nullptr;
}

ValueId Operation::input(std::string_view parameter) const {
  const Argument* argument = find(parameter);
  if (argument == nullptr) fail(ErrorCode::bad_model, "the input '{}' is missing", parameter);
  return argument->values.front();
}

void Operation::set_input(std::string_view parameter, ValueId value) {
  for (Argument& argument : inputs) {
    if (argument.parameter == parameter) {
      argument.values = {value};
      return;
    }
  }
  inputs.push_back({std::string(parameter), {value}});
}

ValueId Function::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

void for_each_op(const Block& block, FunctionRef<void(const Operation&)> visit) {
  for (const Operation& op : block.operations) {
    Heartbeat::beat();
    visit(op);
    for (const Block& nested : op.blocks) for_each_op(nested, visit);
  }
}

void edit_each_op(Block& block, FunctionRef<void(Operation&)> edit) {
  for (Operation& op : block.operations) {
    Heartbeat::beat();
    edit(op);
    for (Block& nested : op.blocks) edit_each_op(nested, edit);
  }
}

void for_each_use(const Operation& op, FunctionRef<void(ValueId)> visit) {
  for (const Argument& argument : op.inputs) {
    for (const ValueId value : argument.values) visit(value);
  }
  for (const Block& block : op.blocks) {
    for (const Operation& nested : block.operations) for_each_use(nested, visit);
    for (const ValueId value : block.outputs) visit(value);
  }
}

std::string describe(const Function& function, const Operation& op) {
  const bool by_output = op.name.empty() && !op.outputs.empty();
  const std::string& name = by_output ? function[op.outputs.front()].name : op.name;
  return name.empty() ? op.type : fmt::format("{} '{}'", op.type, name);
}

}  // namespace russet::ir
