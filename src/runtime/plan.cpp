#include "runtime/plan.h"

namespace russet::runtime {

Plan::Plan(backend::Compiler& compiler, const ops::Scope& scope, const backend::Subgraph& subgraph)
    : Plan(compiler.compile(scope, subgraph)) {
  for (const ir::ValueId id : subgraph.outputs) outputs_.emplace_back(id, scope.shape(id));
}

void Plan::run(Buffer& scratch, FunctionRef<Slot&(ir::ValueId)> slot_of,
               const backend::Hooks& hooks) const {
  for (const auto [input, output] : executable_->takeovers()) {
    std::swap(slot_of(input), slot_of(output));
    slot_of(input).borrow(slot_of(output).data(), slot_of(output).shape());
  }
  for (const auto& [id, shape] : outputs_) slot_of(id).resize(shape);
  const auto arguments = [&](ir::ValueId id) {
    const Slot& slot = slot_of(id);
    return backend::Argument{const_cast<void*>(slot.data()), slot.shape()};
  };
  executable_->run(scratch.reserve(executable_->scratch_bytes()), arguments, hooks);
}

}  // namespace russet::runtime
