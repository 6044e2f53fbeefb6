#include "ir/cut_out.h"

#include <unordered_map>
#include <utility>

namespace russet::ir {
namespace {

class OpCopier {
 public:
  OpCopier(const Function& whole, const UseDef& uses) : whole_(whole), uses_(uses) {}

  CutOut copy(std::span<const Operation> ops, std::span<const ValueId> outputs) && {
    Function& function = result_.function;
    function.name = whole_.name;
    function.opset = whole_.opset;
    copy_ops(ops, function.body);
    for (const ValueId output : outputs) function.body.outputs.push_back(use(output));
    remove_dead_ops(function);
    return std::move(result_);
  }

 private:
  ValueId define(ValueId value) { return ids_[value] = result_.function.add(whole_[value]); }

  ValueId use(ValueId value) {
    if (const auto found = ids_.find(value); found != ids_.end()) return found->second;
    if (whole_[value].constant) return define(value);
    if (const Operation* op = uses_.producer(value); op != nullptr && op->is_constexpr()) {
      Operation decoding = copied(*op);
      result_.function.body.operations.push_back(std::move(decoding));
      return ids_.at(value);
    }
    result_.sources.push_back(value);
    return result_.function.body.inputs.emplace_back(define(value));
  }

  void copy_ops(std::span<const Operation> ops, Block& to) {
    for (const Operation& op : ops) {
      if (op.is_const() || op.is_constexpr()) continue;
      Operation copy = copied(op);
      to.operations.push_back(std::move(copy));
    }
  }

  Operation copied(const Operation& op) {
    Operation copy{op.type, op.name, op.inputs};
    for (Argument& argument : copy.inputs) {
      for (ValueId& value : argument.values) value = use(value);
    }
    for (const Block& block : op.blocks) {
      Block& nested = copy.blocks.emplace_back();
      for (const ValueId input : block.inputs) nested.inputs.push_back(define(input));
      copy_ops(block.operations, nested);
      for (const ValueId output : block.outputs) nested.outputs.push_back(use(output));
    }
    for (const ValueId output : op.outputs) copy.outputs.push_back(define(output));
    return copy;
  }

  const Function& whole_;
  const UseDef& uses_;
  CutOut result_;
  std::unordered_map<ValueId, ValueId> ids_;
};

}  // namespace

CutOut cut_out(const Function& whole, const UseDef& uses, std::span<const Operation> ops,
               std::span<const ValueId> outputs) {
  return OpCopier(whole, uses).copy(ops, outputs);
}

}  // namespace russet::ir
