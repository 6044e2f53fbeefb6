#include "runtime/guessing_scope.h"

#include <algorithm>

#include "ops/inputs.h"
#include "ops/traits.h"

namespace russet::runtime {
namespace {

bool reaches_softmax(ir::ValueId input, const ir::UseDef& uses) {
  std::unordered_set<ir::ValueId> seen;
  std::vector<ir::ValueId> pending = {input};
  while (!pending.empty()) {
    const ir::ValueId id = pending.back();
    pending.pop_back();
    for (const ir::Operation* op : uses.consumers(id)) {
      if (op->type == "softmax" || (op->find("attn_mask") && op->input("attn_mask") == id))
        return true;
      if (!ops::traits_of(*op).carries_masks) continue;
      for (const ir::ValueId output : op->outputs) {
        if (seen.insert(output).second) pending.push_back(output);
      }
    }
  }
  return false;
}

}  // namespace

bool GuessingScope::add_op(const ir::Operation& op) {
  const bool known = example_.add_op(op);
  if (shapes_.empty() && contents_.empty()) return known;
  bool shape_varies = false;
  bool contents_vary = false;
  ops::for_each_input(function(), op, [&](ir::ValueId id, const ops::Parameter& parameter) {
    const bool varies = contents_.contains(id);
    shape_varies |= shapes_.contains(id) || (varies && parameter.needed_to_plan());
    contents_vary |= shapes_.contains(id) || (varies && parameter.need != ops::Need::shape);
  });
  if (shape_varies) shapes_.insert(op.outputs.begin(), op.outputs.end());
  if (known && contents_vary) contents_.insert(op.outputs.begin(), op.outputs.end());
  return known && !contents_vary;
}

bool GuessingScope::is_good_example() const {
  return std::none_of(shapes_.begin(), shapes_.end(),
                      [&](ir::ValueId id) { return shape(id).count() == 0; });
}

std::vector<ir::ValueId> masks_of_any_length(const ir::Function& function, const ir::UseDef& uses) {
  std::vector<ir::ValueId> masks;
  for (const ir::ValueId id : function.body.inputs) {
    const ir::Type& type = function[id].type;
    const bool is_flexible = type.shape.rank() > 0 && type.shape.back() == Shape::kUnknown;
    if (type.is_float_tensor() && is_flexible && reaches_softmax(id, uses)) masks.push_back(id);
  }
  return masks;
}

}  // namespace russet::runtime
