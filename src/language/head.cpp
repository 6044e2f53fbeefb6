#include "language/head.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "ops/call.h"
#include "ops/traits.h"
#include "russet/error.h"

namespace russet::language {
namespace {

using ValueIds = std::vector<ir::ValueId>;

bool is_one_of(const ir::Operation* op, std::initializer_list<std::string_view> types) {
  return op != nullptr && std::find(types.begin(), types.end(), op->type) != types.end();
}

/// Goes back through the ops that keep the elements in their order.
ir::ValueId before_reshapes(const ir::UseDef& uses, ir::ValueId value) {
  while (
      is_one_of(uses.producer(value), {"cast", "identity", "reshape", "squeeze", "expand_dims"})) {
    value = uses.producer(value)->input("x");
  }
  return value;
}

/// What `value` is joined from, or else `value` itself.
ValueIds pieces_of(const ir::UseDef& uses, ir::ValueId value) {
  const ir::Operation* op = uses.producer(before_reshapes(uses, value));
  const ir::Argument* values = is_one_of(op, {"concat", "stack"}) ? op->find("values") : nullptr;
  return values != nullptr ? values->values : ValueIds{value};
}

bool is_stored(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value) {
  const ir::Operation* op = uses.producer(value);
  return function[value].constant || (op != nullptr && op->is_constexpr());
}

bool all_equal(const std::vector<int64_t>& numbers, int64_t value) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t each) { return each == value; });
}

bool is_pointwise_conv(const ops::Call& call) {
  const Shape taps = call.shape("weight").slice(2);
  return all_equal({taps.begin(), taps.end()}, 1) && all_equal(call.integers("strides"), 1) &&
         (call.text("pad_type") != "custom" || all_equal(call.integers("pad"), 0));
}

/// The axes from 0 to `rank` that the op's `axes` does not name.
std::vector<int> other_axes(const ops::Call& call, int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (const int64_t axis : call.integers("axes"))
    std::erase(axes, ops::normalize_axis(axis, rank));
  return axes;
}

/// If the op treats each index along `axis` of its result alone and alike, the axis that this is in
/// `operand`, which stands for all its inputs that are not stored.
std::optional<int> axis_in_operand(const ops::Call& call, ir::ValueId operand, int axis) {
  const ir::Operation* op = &call.op();
  const int rank = call.output_shape().rank();
  const int operand_rank = call.scope().shape(operand).rank();
  const auto same_if = [&](bool holds) {
    return holds && operand_rank == rank ? std::optional(axis) : std::nullopt;
  };
  if (is_one_of(op, {"cast", "identity", "tanh"})) return same_if(true);
  if (is_one_of(op, {"quantize", "dequantize"})) return same_if(call.shape("scale").count() == 1);
  if (is_one_of(op, {"add", "sub", "mul", "real_div"})) {
    const Shape other = call.shape(call.input("x") == operand ? "y" : "x");
    const int aligned = axis - (rank - other.rank());
    return same_if(aligned < 0 || other[aligned] == 1);
  }
  if (op->type == "concat") return same_if(call.axis("axis", rank) != axis);
  if (!call.has("x") || call.input("x") != operand) return std::nullopt;
  if (op->type == "linear") return same_if(axis < rank - 1);
  if (op->type == "matmul") {
    return same_if(axis < rank - 1 && !call.flag("transpose_x") && call.shape("y").rank() == 2);
  }
  if (op->type == "conv") return same_if(axis > 1 && is_pointwise_conv(call));
  if (op->type == "transpose") {
    return ops::normalize_axis(call.integers("perm", rank, 0)[axis], operand_rank);
  }
  if (op->type == "squeeze" && call.has("axes")) {
    const std::vector<int> kept = other_axes(call, operand_rank);
    if (std::ssize(kept) == rank) return kept[axis];
  }
  if (op->type == "expand_dims") {
    const std::vector<int> old = other_axes(call, rank);
    const auto found = std::find(old.begin(), old.end(), axis);
    if (found != old.end() && std::ssize(old) == operand_rank) return found - old.begin();
  }
  return std::nullopt;
}

/// Walks back from the logits through the ops that work position by position.
class HeadFinder {
 public:
  HeadFinder(const ir::Function& function, const ir::UseDef& uses)
      : function_(function), uses_(uses) {}

  std::optional<ir::Function> find(const ValueIds& logits) {
    for (const ir::ValueId id : logits) {
      if (!reach(id, function_[id].type.shape.rank() - 2)) return std::nullopt;
    }
    const std::vector<ir::Operation>& ops = function_.body.operations;
    bool has_product = false;
    for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
      if (op->outputs.empty() || !frontier_.contains(op->outputs[0])) continue;
      // Once there is a cut, only what belongs to the product goes with it, such as a quantizer.
      if ((cut_ && !ops::traits_of(*op).passes_on) || !step_over(*op)) break;
      has_product |= is_one_of(&*op, {"linear", "matmul", "conv"});
      if (has_product && frontier_.size() == 1) try_cut(*op);
    }
    if (!cut_) return std::nullopt;
    return build(logits);
  }

 private:
  struct Cut {
    ir::ValueId value;
    int64_t width;
    /// The axis of the positions in each value of the head.
    std::map<ir::ValueId, int> axes;
  };

  bool reach(ir::ValueId value, int axis) {
    if (!function_[value].type.ranked || axis < 0) return false;
    frontier_[value] = axis;
    return axes_.emplace(value, axis).first->second == axis;
  }

  bool step_over(const ir::Operation& op) {
    const int axis = frontier_.extract(op.outputs[0]).mapped();
    ValueIds operands;
    ir::for_each_use(op, [&](ir::ValueId id) {
      if (!is_stored(function_, uses_, id)) operands.push_back(id);
    });
    const ir::Argument* joined = op.type == "concat" ? op.find("values") : nullptr;
    if (operands.size() != (joined != nullptr ? joined->values.size() : 1)) return false;
    const ops::Scope scope(function_);
    return std::all_of(operands.begin(), operands.end(), [&](ir::ValueId operand) {
      const std::optional<int> found = axis_in_operand(ops::Call(scope, op), operand, axis);
      return found && reach(operand, *found);
    });
  }

  void try_cut(const ir::Operation& reader) {
    const auto [value, axis] = *frontier_.begin();
    const ir::Type& type = function_[value].type;
    int64_t width = type.shape.back();
    if (reader.type == "linear") {
      const Shape& weight = function_[reader.input("weight")].type.shape;
      if (weight.rank() == 2) width = weight[1];
    }
    if (type.is_float_tensor() && axis == type.shape.rank() - 2 && width > 1) {
      cut_ = {value, width, axes_};
    }
  }

  ir::Function build(const ValueIds& logits) const {
    ir::Function head{.name = function_.name, .opset = function_.opset};
    head.body.inputs = {cut_->value};
    head.body.outputs = logits;
    for (const ir::Operation& op : function_.body.operations) {
      if (op.outputs.empty() || op.outputs[0] == cut_->value) continue;
      if (op.is_const() || op.is_constexpr() || cut_->axes.contains(op.outputs[0])) {
        head.body.operations.push_back(op);
      }
    }
    head.values.resize(function_.values.size());
    ir::remove_dead_ops(head);
    const auto keep = [&](ir::ValueId id) { head[id] = function_[id]; };
    for (const ir::Operation& op : head.body.operations) {
      ir::for_each_use(op, keep);
      std::for_each(op.outputs.begin(), op.outputs.end(), keep);
    }
    for (const auto& [value, axis] : cut_->axes) head[value].type.shape[axis] = Shape::kUnknown;
    Shape& input = head[cut_->value].type.shape;
    input[input.rank() - 1] = cut_->width;
    return head;
  }

  const ir::Function& function_;
  const ir::UseDef& uses_;
  /// The values whose ops are yet to be stepped over, and all that have been reached.
  std::map<ir::ValueId, int> frontier_;
  std::map<ir::ValueId, int> axes_;
  std::optional<Cut> cut_;
};

}  // namespace

std::vector<ir::ValueId> logits_behind_argmax(const ir::Function& function, const ir::UseDef& uses,
                                              ir::ValueId output) {
  ValueIds logits;
  for (const ir::ValueId piece : pieces_of(uses, output)) {
    const ir::Operation* op = uses.producer(before_reshapes(uses, piece));
    // An offset makes a part's index one into the whole vocabulary.
    if (is_one_of(op, {"add"}) && is_stored(function, uses, op->input("y"))) {
      op = uses.producer(before_reshapes(uses, op->input("x")));
    }
    if (!is_one_of(op, {"reduce_argmax"})) return {};
    for (const ir::ValueId part : pieces_of(uses, before_reshapes(uses, op->input("x")))) {
      const ir::Operation* source = uses.producer(part);
      logits.push_back(is_one_of(source, {"pad"}) ? source->input("x") : part);
    }
  }
  return logits;
}

ir::ValueId logits_behind_softmax(const ir::UseDef& uses, ir::ValueId output) {
  const ir::Operation* op = uses.producer(before_reshapes(uses, output));
  return is_one_of(op, {"softmax"}) ? op->input("x") : output;
}

std::optional<ir::Function> cut_out_head(const ir::Function& function, const ir::UseDef& uses,
                                         const std::vector<ir::ValueId>& logits) {
  try {
    return HeadFinder(function, uses).find(logits);
  } catch (const Error& error) {
    // An op has a form that proves nothing. If it is invalid, running it will say so.
    if (error.code() == ErrorCode::cancelled) throw;
    return std::nullopt;
  }
}

}  // namespace russet::language
