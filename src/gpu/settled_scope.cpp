#include "gpu/settled_scope.h"

#include "gpu/bindings.h"

namespace russet::gpu {

SettledScope::SettledScope(const ops::Scope& scope, const backend::Subgraph& subgraph,
                           const Context& context)
    : Scope(scope.function()),
      scope_(scope),
      guessed_(subgraph.guessed.begin(), subgraph.guessed.end()) {
  std::set<ir::ValueId> at_hand(subgraph.inputs.begin(), subgraph.inputs.end());
  std::vector<const ir::Operation*> later;
  for (const ir::Operation* op : subgraph.ops) {
    bool is_early = is_guess(*op);
    ir::for_each_use(*op, [&](ir::ValueId id) {
      is_early = is_early && (at_hand.contains(id) || is_known(id));
    });
    (is_early ? ops_ : later).push_back(op);
    if (is_early) {
      at_hand.insert(op->outputs.begin(), op->outputs.end());
    } else if (op->type == "shape" && can_bind(ops::Call(scope, *op), context, guessed_)) {
      settled_.insert(guessed_.extract(op->outputs.front()));
    }
  }
  ops_.insert(ops_.end(), later.begin(), later.end());
}

}  // namespace russet::gpu
