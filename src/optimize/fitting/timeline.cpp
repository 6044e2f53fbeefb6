#include "optimize/fitting/timeline.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/state_access.h"

namespace russet::optimize {

Timeline::Timeline(const ir::Function& function, const ir::UseDef& uses)
    : function_(function),
      uses_(uses),
      born_(function.values.size()),
      dead_(function.values.size()),
      ties_(function.body.operations.size() + 2) {
  const std::vector<ir::Operation>& ops = function.body.operations;
  for (size_t i = 0; i < ops.size(); ++i) {
    for (const ir::ValueId output : ops[i].outputs) born_[output] = i + 1;
    ir::for_each_use(ops[i], [&](ir::ValueId value) { dead_[value] = i + 1; });
  }
  for (const ir::ValueId output : function.body.outputs) dead_[output] = ops.size() + 1;

  for (size_t i = 0; i < ops.size(); ++i) {
    for (const ir::ValueId output : ops[i].outputs) {
      const bool is_tensor = function[output].type.kind == ir::TypeKind::tensor;
      if (!is_tensor && dead_[output] > i) tie(i, dead_[output] - 1);
    }
  }
  for (const ir::ValueId state : runtime::states_of(function)) tie_accesses(state);
  std::partial_sum(ties_.begin(), ties_.end(), ties_.begin());
}

std::optional<size_t> Timeline::position_of(const ir::Operation& op) const {
  const std::vector<ir::Operation>& ops = function_.body.operations;
  if (std::less()(&op, ops.data()) || std::less()(&ops.back(), &op)) return std::nullopt;
  return &op - ops.data();
}

bool Timeline::is_activation(ir::ValueId value) const {
  const ir::Operation* op = uses_.producer(value);
  return !function_[value].constant && function_[value].type.kind != ir::TypeKind::state &&
         (op == nullptr || !op->is_constexpr());
}

void Timeline::tie(size_t first, size_t last) {
  ++ties_[first + 1];
  --ties_[last + 1];
}

/// Each piece runs with states of its own. That suits a cache, in which each layer writes its part
/// and then reads it. All accesses to any other state stay in one piece.
void Timeline::tie_accesses(ir::ValueId state) {
  const std::vector<ir::Operation>& ops = function_.body.operations;
  std::vector<size_t> accesses;
  for (size_t i = 0; i < ops.size(); ++i) {
    bool accesses_it = false;
    ir::for_each_use(ops[i], [&](ir::ValueId value) { accesses_it |= value == state; });
    if (accesses_it) accesses.push_back(i);
  }
  std::optional<size_t> last_write;
  bool is_cache = true;
  for (const size_t i : accesses) {
    const ir::Operation& op = ops[i];
    if (op.type == "write_state") {
      const ir::Operation* update = uses_.producer(op.input("data"));
      is_cache &= update != nullptr && runtime::updates_part(*update);
      last_write = i;
    } else if (op.type != "read_state") {
      is_cache = false;
    } else if (!std::ranges::all_of(uses_.consumers(op.outputs[0]),
                                    [](auto* reader) { return runtime::updates_part(*reader); })) {
      is_cache &= last_write.has_value();
      tie(last_write.value_or(i), std::max(dead_[op.outputs[0]], i + 1) - 1);
    }
  }
  if (!is_cache) tie(accesses.front(), accesses.back());
}

}  // namespace russet::optimize
