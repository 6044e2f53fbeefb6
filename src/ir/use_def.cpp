#include "ir/use_def.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace russet::ir {
namespace {

bool writes_state(const Operation& op) {
  return op.type == "write_state" ||
         std::any_of(op.blocks.begin(), op.blocks.end(), [](const Block& block) {
           return std::any_of(block.operations.begin(), block.operations.end(), writes_state);
         });
}

void remove_dead_ops(Block& block, std::vector<bool>& live) {
  for (const ValueId value : block.outputs) live[value] = true;
  std::vector<Operation> kept;
  for (auto op = block.operations.rbegin(); op != block.operations.rend(); ++op) {
    const bool needed = std::any_of(op->outputs.begin(), op->outputs.end(),
                                    [&](ValueId value) -> bool { return live[value]; });
    if (!needed && !writes_state(*op)) continue;
    for (Block& nested : op->blocks) {
      remove_dead_ops(nested, live);
    }
    for_each_use(*op, [&](ValueId value) { live[value] = true; });
    kept.push_back(std::move(*op));
  }
  std::reverse(kept.begin(), kept.end());
  block.operations = std::move(kept);
}

}  // namespace

UseDef::UseDef(const Function& function)
    : producers_(function.values.size()),
      starts_(function.values.size() + 1),
      returned_(function.values.size()) {
  for (const ValueId value : function.body.outputs) returned_[value] = true;
  std::vector<std::pair<ValueId, const Operation*>> uses;
  for_each_op(function.body, [&](const Operation& op) {
    for (const Argument& argument : op.inputs) {
      for (const ValueId value : argument.values) uses.emplace_back(value, &op);
    }
    for (const ValueId value : op.outputs) producers_[value] = &op;
    for (const Block& block : op.blocks) {
      for (const ValueId value : block.outputs) returned_[value] = true;
    }
  });

  for (const auto& [value, op] : uses) ++starts_[value];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  consumers_.resize(uses.size());
  for (auto use = uses.rbegin(); use != uses.rend(); ++use)
    consumers_[--starts_[use->first]] = use->second;
}

void remove_dead_ops(Function& function) {
  std::vector<bool> live(function.values.size());
  remove_dead_ops(function.body, live);
}

}  // namespace russet::ir
