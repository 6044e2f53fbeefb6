#include "optimize/precision/to_fp16.h"

#include <cmath>
#include <map>
#include <utility>

#include "base/half.h"
#include "cpu/coding/conversion.h"
#include "ops/builder.h"
#include "optimize/precision/fp16_plan.h"

namespace russet::optimize {
namespace {

using ir::ValueId;

ir::Constant as_fp16(const ir::Constant& constant, bool avoids_zero, ThreadPool& pool) {
  return {DType::fp16, constant.shape(), [=, &pool] {
            if (!avoids_zero) return cpu::converted(constant.tensor(), DType::fp16, pool);
            Tensor copy = cpu::converted(constant.tensor(), DType::fp32, pool);
            for (float& x : copy.mutable_values<float>()) {
              if (x != 0 && std::abs(x) < kHalfMin) x = std::copysign(kHalfMin, x);
            }
            return cpu::converted(copy, DType::fp16, pool);
          }};
}

/// Gives each fp32 value that a chosen op reads or makes an fp16 copy. A cast defines whichever of
/// the two the op does not, and the casts that nothing reads are removed afterwards.
class Converter {
 public:
  Converter(ir::Function& function, std::set<ValueId> chosen, ThreadPool& pool)
      : function_(function), builder_(function), chosen_(std::move(chosen)), pool_(pool) {}

  void convert() {
    convert_block(function_.body, {});
    ir::remove_dead_ops(function_);
    hand_down_names();
  }

 private:
  /// Those that the current block can see.
  using Fp16Copies = std::map<ValueId, ValueId>;

  bool is_fp32(ValueId id) const { return optimize::is_fp32(function_[id]); }

  ValueId add_fp16_copy(ValueId id) {
    ir::Type type = function_[id].type;
    type.dtype = DType::fp16;
    const ValueId narrow = builder_.value(function_[id].name + "_fp16", type);
    made_.emplace_back(id, narrow);
    return narrow;
  }

  void append_cast(ValueId from, ValueId to, std::string name) {
    const ValueId dtype = builder_.text(std::string(dtype_name(function_[to].type.dtype)));
    builder_.append({"cast", std::move(name), {{"x", {from}}, {"dtype", {dtype}}}, {to}});
  }

  ValueId fp16_copy_of(ValueId id, bool avoids_zero, Fp16Copies& copies) {
    const std::optional<ir::Constant> constant = function_[id].constant;
    if (constant && (avoids_zero || function_[id].name.empty())) {
      return builder_.literal(as_fp16(*constant, avoids_zero, pool_));
    }
    if (const auto known = copies.find(id); known != copies.end()) return known->second;
    const ValueId narrow = copies[id] = add_fp16_copy(id);
    if (constant) {
      function_[narrow].constant = as_fp16(*constant, false, pool_);
      builder_.append({.type = "const", .name = function_[narrow].name, .outputs = {narrow}});
    } else {
      append_cast(id, narrow, function_[narrow].name);
    }
    return narrow;
  }

  void convert_op(ir::Operation op, Fp16Copies& copies) {
    for (ir::Argument& argument : op.inputs) {
      if (!takes_fp16(function_, op, argument.parameter)) continue;
      for (ValueId& id : argument.values) {
        if (is_fp32(id)) id = fp16_copy_of(id, guards_against_zero(op, argument.parameter), copies);
      }
    }
    const std::vector<ValueId> originals = op.outputs;
    for (ValueId& id : op.outputs) {
      if (!is_fp32(id)) continue;
      const ValueId narrow = add_fp16_copy(id);
      copies[std::exchange(id, narrow)] = narrow;
    }
    builder_.append(std::move(op));
    for (const ValueId id : originals) {
      // The op has kept its own name, which is often that of its output.
      if (is_fp32(id)) append_cast(copies.at(id), id, function_[copies.at(id)].name + "_cast");
    }
  }

  void convert_block(ir::Block& block, Fp16Copies copies) {
    for (ir::Operation& op : std::exchange(block.operations, {})) {
      for (ir::Block& nested : op.blocks) convert_block(nested, copies);
      builder_.append_to(block.operations);
      if (!op.outputs.empty() && chosen_.contains(op.outputs[0])) {
        convert_op(std::move(op), copies);
        continue;
      }
      const bool widens = op.type == "cast" && op.outputs.size() == 1 && is_fp32(op.outputs[0]) &&
                          function_[op.input("x")].type.dtype == DType::fp16;
      if (widens) copies[op.outputs[0]] = op.input("x");
      builder_.append(std::move(op));
    }
  }

  /// A copy takes the name of a value that is gone, so that settings and comparisons still find it.
  void hand_down_names() {
    const ir::UseDef uses(function_);
    std::map<ValueId, std::string> names;
    for (const auto& [original, narrow] : made_) {
      const ir::Operation* producer = uses.producer(narrow);
      const bool is_cast = producer == nullptr || producer->type == "cast";
      const bool is_gone = !is_cast && uses.producer(original) == nullptr;
      if (is_gone && !function_[original].name.empty()) {
        names[narrow] = std::exchange(function_[original].name, {});
      }
    }
    ir::edit_each_op(function_.body, [&](ir::Operation& op) {
      for (const ValueId output : op.outputs) {
        const auto found = names.find(output);
        if (found == names.end()) continue;
        function_[output].name = found->second;
        if (op.is_const()) op.name = found->second;
      }
    });
  }

  ir::Function& function_;
  ops::Builder builder_;
  std::set<ValueId> chosen_;
  ThreadPool& pool_;
  /// Each value and its fp16 copy. It may have one in each of several blocks.
  std::vector<std::pair<ValueId, ValueId>> made_;
};

}  // namespace

void convert_to_fp16(ir::Function& function, const Recipe& recipe, ThreadPool& pool,
                     const Recorder& recorder) {
  Converter(function, choose_fp16_ops(function, recipe, recorder), pool).convert();
}

}  // namespace russet::optimize
