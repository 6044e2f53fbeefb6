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

}  // namespace russet::ir
