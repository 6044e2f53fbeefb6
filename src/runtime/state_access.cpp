#include "runtime/state_access.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace russet::runtime {
namespace {

bool accesses_state(const ir::Operation& op) {
  return op.type == "read_state" || op.type == "write_state";
}

/// Visits `op` and those in its blocks.
void for_op_and_nested(const ir::Operation& op, FunctionRef<void(const ir::Operation&)> visit) {
  visit(op);
  for (const ir::Block& block : op.blocks) ir::for_each_op(block, visit);
}

void hoist_writes(ir::Block& block) {
  std::vector<ir::Operation>& ops = block.operations;
  std::unordered_map<ir::ValueId, size_t> updates;
  std::unordered_map<ir::ValueId, size_t> last_access;
  // Each op goes after the op at this position.
  std::vector<size_t> anchors(ops.size());
  for (size_t i = 0; i < ops.size(); ++i) {
    anchors[i] = i;
    if (updates_part(ops[i]) && !ops[i].outputs.empty()) updates[ops[i].outputs[0]] = i;
    if (ops[i].type == "write_state") {
      const auto update = updates.find(ops[i].input("data"));
      if (update != updates.end() && last_access[ops[i].input("input")] < update->second) {
        anchors[i] = update->second;
      }
    }
    for_op_and_nested(ops[i], [&](const ir::Operation& op) {
      if (accesses_state(op)) last_access[op.input("input")] = i;
    });
  }
  std::vector<size_t> order(ops.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return anchors[a] < anchors[b]; });
  std::vector<ir::Operation> ordered;
  ordered.reserve(ops.size());
  for (const size_t i : order) ordered.push_back(std::move(ops[i]));
  ops = std::move(ordered);
}

class Localizer {
 public:
  explicit Localizer(ir::Function& function) : function_(function) {}

  void localize(ir::Block& block) {
    hoist_writes(block);
    std::vector<ir::Operation> ops;
    for (ir::Operation& op : block.operations) {
      if (op.blocks.empty()) read_again(op, ops);
      // A loop's writes come before its later reads, so they count from its start.
      for_op_and_nested(op, [&](const ir::Operation& each) {
        if (each.type == "write_state") ++writes_[each.input("input")];
      });
      for (ir::Block& nested : op.blocks) localize(nested);
      if (op.type == "read_state" && op.outputs.size() == 1) {
        note_contents(op.outputs[0], op.input("input"));
      } else if (op.type == "write_state" && !ops.empty() && updates_part(ops.back()) &&
                 ops.back().outputs == std::vector{op.input("data")}) {
        note_contents(op.input("data"), op.input("input"));
      }
      ops.push_back(std::move(op));
    }
    block.operations = std::move(ops);
  }

 private:
  /// What a state held after so many writes.
  struct Contents {
    ir::ValueId state;
    int64_t writes;
  };

  void note_contents(ir::ValueId value, ir::ValueId state) {
    if (function_[value].type.dtype == function_[state].type.dtype) {
      contents_[value] = {state, writes_[state]};
    }
  }

  /// Appends a `read_state` to `before` for each input that is a state's present contents.
  void read_again(ir::Operation& op, std::vector<ir::Operation>& before) {
    for (ir::Argument& argument : op.inputs) {
      for (ir::ValueId& value : argument.values) {
        const auto found = contents_.find(value);
        if (found == contents_.end()) continue;
        const auto [state, writes] = found->second;
        if (writes != writes_[state]) continue;
        value = function_.add(function_[value]);
        before.push_back({"read_state", {}, {{"input", {state}}}, {value}});
      }
    }
  }

  ir::Function& function_;
  std::unordered_map<ir::ValueId, int64_t> writes_;
  std::unordered_map<ir::ValueId, Contents> contents_;
};

}  // namespace

bool updates_part(const ir::Operation& op) {
  return op.type == "slice_update" || op.type.starts_with("scatter");
}

std::vector<ir::ValueId> states_of(const ir::Function& function) {
  std::vector<ir::ValueId> states = function.body.inputs;
  std::erase_if(states,
                [&](ir::ValueId id) { return function[id].type.kind != ir::TypeKind::state; });
  return states;
}

void localize_state_access(ir::Function& function) { Localizer(function).localize(function.body); }

}  // namespace russet::runtime
