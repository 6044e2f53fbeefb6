#include "runtime/plan.h"

namespace russet::runtime {

Plan::Plan(backend::Compiler& compiler, const ops::Scope& scope, const backend::Subgraph& subgraph)
    : Plan(compiler.compile(scope, subgraph)) {
  for (const ir::ValueId id : subgraph.outputs) outputs_.emplace_back(id, scope.shape(id));
}

void Plan::run(Buffer& scratch, FunctionRef<Slot&(ir::ValueId)> slot_of,
               const backend::Hooks& hooks) const {
  for (const auto& [id, shape] : outputs_) slot_of(id).resize(shape);
  const auto address_of = [&](ir::ValueId id) { return const_cast<void*>(slot_of(id).data()); };
  executable_->run(scratch.reserve(executable_->scratch_bytes()), address_of, hooks);
}

}  // namespace russet::runtime
