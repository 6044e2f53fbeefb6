#include "runtime/segments.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_set>

#include "ops/inputs.h"
#include "ops/registry.h"
#include "runtime/state_access.h"

namespace russet::runtime {
namespace {

bool lies_in(std::span<const ir::Operation> ops, const ir::Operation* op) {
  return !std::less()(op, ops.data()) && std::less()(op, ops.data() + ops.size());
}

/// The function's integer inputs from which, with constants and shapes, some op's shape is
/// computed; or with `pins_positions`, where a part is updated.
std::unordered_set<ir::ValueId> inputs_that_decide_shapes(const ops::Scope& constants,
                                                          bool pins_positions) {
  const ir::Function& function = constants.function();
  std::unordered_set<ir::ValueId> knowable;
  for (const ir::ValueId id : function.body.inputs) {
    if (!is_float(function[id].type.dtype) && function[id].type.kind == ir::TypeKind::tensor) {
      knowable.insert(id);
    }
  }
  const std::vector<ir::Operation>& ops = function.body.operations;
  for (const ir::Operation& op : ops) {
    if (is_foldable(constants, op, [&](ir::ValueId id) {
          return knowable.contains(id) || constants.is_constant(id);
        })) {
      knowable.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  std::unordered_set<ir::ValueId> deciding;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    const bool decides = std::any_of(op->outputs.begin(), op->outputs.end(),
                                     [&](ir::ValueId id) { return deciding.contains(id); });
    ops::for_each_input(function, *op, [&](ir::ValueId id, const ops::Parameter& parameter) {
      const bool is_position =
          op->type == "slice_update" && (parameter.name == "begin" || parameter.name == "end");
      const bool needed = parameter.needed_to_plan() || (pins_positions && is_position) ||
                          (decides && parameter.need == ops::Need::data);
      if (needed && knowable.contains(id)) deciding.insert(id);
    });
  }
  std::unordered_set<ir::ValueId> inputs;
  for (const ir::ValueId id : function.body.inputs) {
    if (deciding.contains(id)) inputs.insert(id);
  }
  return inputs;
}

class Cutter {
 public:
  Cutter(const ops::Scope& constants, const ir::UseDef& uses, bool pins_positions)
      : constants_(constants), uses_(uses) {
    // A cut would turn each view of a state that crosses it into a copy.
    if (!states_of(constants.function()).empty())
      always_pinned_ = inputs_that_decide_shapes(constants, pins_positions);
  }

  /// `owns_inputs` says whether the slots of the block's inputs are its own to reuse.
  Segments cut(const ir::Block& block, bool owns_inputs) {
    std::unordered_set<ir::ValueId> owned;
    if (owns_inputs) owned.insert(block.inputs.begin(), block.inputs.end());
    for (const ir::Operation& op : block.operations) {
      for (const ir::ValueId id : op.outputs) {
        if (!constants_.is_constant(id)) owned.insert(id);
      }
    }
    Segments segments;
    std::span<const ir::Operation> rest = block.operations;
    do {
      Segment& segment = segments.emplace_back(take_segment(rest));
      rest = rest.subspan(segment.ops.size());
      const auto done = std::span(block.operations).first(block.operations.size() - rest.size());
      for (const ir::ValueId id : segment.inputs) {
        if (owned.contains(id) && !is_needed_outside(done, id)) segment.dying.push_back(id);
      }
      if (rest.empty() || rest.front().blocks.empty()) continue;
      segment.control = &rest.front();
      rest = rest.subspan(1);
      for (const ir::Argument& argument : segment.control->inputs) {
        give_out_constants(segment, argument.values);
      }
      for (const ir::Block& nested : segment.control->blocks) {
        // A loop's condition only borrows the variables.
        segment.blocks.push_back(cut(nested, &nested != &segment.control->blocks.front()));
      }
    } while (!rest.empty());
    give_out_constants(segments.back(), block.outputs);
    std::vector<bool>& movable = segments.back().movable;
    movable.resize(block.outputs.size());
    for (size_t i = movable.size(); i-- > 0;) movable[i] = owned.erase(block.outputs[i]) > 0;
    return segments;
  }

 private:
  /// The longest segment at the start of `ops`.
  Segment take_segment(std::span<const ir::Operation> ops) {
    std::unordered_set<ir::ValueId> made;
    std::unordered_set<ir::ValueId> known;
    std::set<ir::ValueId> inputs;
    std::set<ir::ValueId> pinned;
    const auto is_known = [&](ir::ValueId value) {
      return constants_.is_constant(value) || known.contains(value) || pinned.contains(value);
    };

    size_t length = 0;
    for (; length < ops.size() && ops[length].blocks.empty(); ++length) {
      const ir::Operation& op = ops[length];
      bool must_wait = false;
      ops::for_each_input(
          constants_.function(), op, [&](ir::ValueId value, const ops::Parameter& parameter) {
            must_wait |= parameter.needed_to_plan() && made.contains(value) && !is_known(value);
          });
      if (must_wait) {
        length -= reads_before(ops, length);
        break;
      }
      ops::for_each_input(constants_.function(), op,
                          [&](ir::ValueId value, const ops::Parameter& parameter) {
                            if (made.contains(value) || constants_.is_constant(value)) return;
                            inputs.insert(value);
                            if (parameter.needed_to_plan() || always_pinned_.contains(value))
                              pinned.insert(value);
                          });
      made.insert(op.outputs.begin(), op.outputs.end());
      if (is_foldable(constants_, op, is_known)) known.insert(op.outputs.begin(), op.outputs.end());
    }
    return {.index = count_++,
            .ops = ops.first(length),
            .inputs = {inputs.begin(), inputs.end()},
            .pinned = {pinned.begin(), pinned.end()},
            .outputs = needed_after(ops.first(length))};
  }

  /// How many `read_state` ops lead up to an op, and so belong in its segment. One op always stays.
  static size_t reads_before(std::span<const ir::Operation> ops, size_t position) {
    size_t count = 0;
    while (count + 1 < position && ops[position - count - 1].type == "read_state") ++count;
    return count;
  }

  bool is_needed_outside(std::span<const ir::Operation> ops, ir::ValueId value) const {
    const auto consumers = uses_.consumers(value);
    // The last is the likeliest to lie outside.
    return uses_.is_returned(value) ||
           !std::all_of(consumers.rbegin(), consumers.rend(),
                        [&](const ir::Operation* op) { return lies_in(ops, op); });
  }

  std::vector<ir::ValueId> needed_after(std::span<const ir::Operation> ops) const {
    std::vector<ir::ValueId> needed;
    for (const ir::Operation& op : ops) {
      for (const ir::ValueId value : op.outputs) {
        if (is_needed_outside(ops, value) && !constants_.is_constant(value))
          needed.push_back(value);
      }
    }
    return needed;
  }

  void give_out_constants(Segment& segment, const std::vector<ir::ValueId>& values) const {
    std::vector<ir::ValueId>& outputs = segment.outputs;
    std::unordered_set<ir::ValueId> given(outputs.begin(), outputs.end());
    for (const ir::ValueId value : values) {
      if (constants_.is_constant(value) && given.insert(value).second) outputs.push_back(value);
    }
  }

  const ops::Scope& constants_;
  const ir::UseDef& uses_;
  std::unordered_set<ir::ValueId> always_pinned_;
  size_t count_ = 0;
};

}  // namespace

Segments cut_into_segments(const ops::Scope& constants, const ir::UseDef& uses,
                           bool pins_positions) {
  return Cutter(constants, uses, pins_positions).cut(constants.function().body, false);
}

bool is_foldable(const ops::Scope& scope, const ir::Operation& op,
                 FunctionRef<bool(ir::ValueId)> is_known) {
  bool foldable = ops::definition_of(op.type, scope.function().opset).effect == ops::Effect::pure;
  ops::for_each_input(
      scope.function(), op, [&](ir::ValueId value, const ops::Parameter& parameter) {
        foldable = foldable && (parameter.need == ops::Need::shape || is_known(value));
      });
  return foldable;
}

}  // namespace russet::runtime
