#include "ir/editing.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace russet::ir {

void insert_after_definitions(Block& block, Insertions& waiting) {
  std::vector<Operation> merged;
  const auto append_followers_of = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (auto node = waiting.extract(value)) {
        std::move(node.mapped().begin(), node.mapped().end(), std::back_inserter(merged));
      }
    }
  };
  append_followers_of(block.inputs);
  for (Operation& op : block.operations) {
    for (Block& nested : op.blocks) insert_after_definitions(nested, waiting);
    const std::vector<ValueId> outputs = op.outputs;
    merged.push_back(std::move(op));
    append_followers_of(outputs);
  }
  block.operations = std::move(merged);
}

void set_constant(Function& function, const UseDef& uses, Operation& op, std::string_view parameter,
                  const Constant& contents) {
  if (op.find(parameter) != nullptr) {
    const ValueId old = op.input(parameter);
    if (!function[old].name.empty() && uses.consumers(old).size() == 1 && !uses.is_returned(old)) {
      function[old].constant = contents;
      return;
    }
  }
  op.set_input(parameter,
               function.add({.type = {contents.dtype(), contents.shape()}, .constant = contents}));
}

std::vector<ValueId> unread_inputs(const Function& function) {
  std::vector<bool> is_read(function.values.size());
  for (const ValueId id : function.body.outputs) is_read[id] = true;
  for (const Operation& op : function.body.operations) {
    for_each_use(op, [&](ValueId id) { is_read[id] = true; });
  }
  std::vector<ValueId> inputs = function.body.inputs;
  std::erase_if(inputs, [&](ValueId id) {
    return is_read[id] || function[id].type.kind != TypeKind::tensor;
  });
  return inputs;
}

void read_every_input(Function& function) {
  for (const ValueId input : unread_inputs(function)) {
    std::string name = function[input].name + "_unused";
    while (std::ranges::count(function.values, name, &Value::name) > 0) name += '_';
    const ValueId copy = function.add({name, function[input].type});
    function.body.operations.push_back({"identity", name, {{"x", {input}}}, {copy}});
  }
}

}  // namespace russet::ir
