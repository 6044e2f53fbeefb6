#include "runtime/segments.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_set>

#include "ops/registry.h"

namespace russet::runtime {
namespace {

/// Calls `visit(value, parameter)` for each input of `op`.
template <typename Visit>
void for_each_input(const ops::Scope& scope, const ir::Operation& op, Visit visit) {
  const ops::Definition& definition = ops::definition_of(op.type, scope.function().opset);
  for (const ir::Argument& argument : op.inputs) {
    for (const ir::ValueId value : argument.values) {
      visit(value, *definition.find(argument.parameter));
    }
  }
}

class Cutter {
 public:
  Cutter(const ops::Scope& constants, const ir::UseDef& uses)
      : constants_(constants), uses_(uses) {}

  Segments cut(const ir::Block& block) {
    Segments segments;
    std::span<const ir::Operation> rest = block.operations;
    do {
      Segment& segment = segments.emplace_back(take_segment(rest));
      rest = rest.subspan(segment.ops.size());
      if (rest.empty() || rest.front().blocks.empty()) continue;
      segment.control = &rest.front();
      rest = rest.subspan(1);
      for (const ir::Argument& argument : segment.control->inputs) {
        give_out_constants(segment, argument.values);
      }
      for (const ir::Block& nested : segment.control->blocks) segment.blocks.push_back(cut(nested));
    } while (!rest.empty());
    give_out_constants(segments.back(), block.outputs);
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
      for_each_input(constants_, op, [&](ir::ValueId value, const ops::Parameter& parameter) {
        must_wait |= parameter.needed_to_plan() && made.contains(value) && !is_known(value);
      });
      if (must_wait) break;
      for_each_input(constants_, op, [&](ir::ValueId value, const ops::Parameter& parameter) {
        if (made.contains(value) || constants_.is_constant(value)) return;
        inputs.insert(value);
        if (parameter.needed_to_plan()) pinned.insert(value);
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

  std::vector<ir::ValueId> needed_after(std::span<const ir::Operation> ops) const {
    const auto is_outside = [&](const ir::Operation* op) {
      return std::less()(op, ops.data()) || !std::less()(op, ops.data() + ops.size());
    };
    std::vector<ir::ValueId> needed;
    for (const ir::Operation& op : ops) {
      for (const ir::ValueId value : op.outputs) {
        const auto consumers = uses_.consumers(value);
        const bool escapes =
            uses_.is_returned(value) || std::any_of(consumers.begin(), consumers.end(), is_outside);
        if (escapes && !constants_.is_constant(value)) needed.push_back(value);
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
  size_t count_ = 0;
};

}  // namespace

Segments cut_into_segments(const ops::Scope& constants, const ir::UseDef& uses) {
  return Cutter(constants, uses).cut(constants.function().body);
}

bool is_foldable(const ops::Scope& scope, const ir::Operation& op,
                 FunctionRef<bool(ir::ValueId)> is_known) {
  bool foldable = ops::definition_of(op.type, scope.function().opset).effect == ops::Effect::pure;
  for_each_input(scope, op, [&](ir::ValueId value, const ops::Parameter& parameter) {
    foldable = foldable && (parameter.need == ops::Need::shape || is_known(value));
  });
  return foldable;
}

}  // namespace russet::runtime
