#include "optimize/upgrade/raise_opset.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "ops/registry.h"
#include "optimize/upgrade/redefined_ops.h"

namespace russet::optimize {
namespace {

using ir::Opset;

constexpr Opset kLaterOpsets[] = {Opset::ios16, Opset::ios17, Opset::ios18};

bool has_op(Opset opset, const ir::Operation& op) {
  const ops::Definition* definition = ops::find_definition(op.type, opset);
  if (definition == nullptr) return false;
  // iOS18 gives two of these names to ops that take no shape.
  return !op.is_constexpr() || definition->find("shape") == nullptr || op.find("shape") != nullptr;
}

Opset opset_needed_by(const ir::Program& program) {
  Opset needed = Opset::ios15;
  for (const ir::Function& function : program.functions) {
    needed = std::max(needed, function.opset);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      for (const Opset later : kLaterOpsets) {
        if (later > needed && !has_op(needed, op) && has_op(later, op)) needed = later;
      }
    });
  }
  return needed;
}

void raise_block(ops::Builder& builder, ir::Block& block, Opset to) {
  for (ir::Operation& op : std::exchange(block.operations, {})) {
    for (ir::Block& nested : op.blocks) raise_block(builder, nested, to);
    builder.append_to(block.operations);
    const ir::Function& function = builder.function();
    at_place({.function = function.name, .op = ir::describe(function, op)}, [&] {
      if (to == Opset::ios16) return append_for_ios16(builder, std::move(op));
      if (to == Opset::ios17) return append_for_ios17(builder, std::move(op));
      append_for_ios18(builder, std::move(op));
    });
  }
}

void raise_function(ir::Function& function, Opset to) {
  for (const Opset next : kLaterOpsets) {
    if (function.opset >= next || next > to) continue;
    ops::Builder builder(function);
    raise_block(builder, function.body, next);
    function.opset = next;
  }
}

}  // namespace

void raise_opset(ir::Model& model, Opset opset) {
  for (ir::Function& function : std::get<ir::Program>(model.body).functions) {
    raise_function(function, opset);
    // iOS26 redefines no op.
    function.opset = std::max(function.opset, opset);
  }
  model.specification_version = std::max(model.specification_version, static_cast<int>(opset));
}

void raise_opset_as_needed(ir::Model& model) {
  int& version = model.specification_version;
  if (auto* program = std::get_if<ir::Program>(&model.body)) {
    const Opset needed = opset_needed_by(*program);
    for (ir::Function& function : program->functions) raise_function(function, needed);
    version = std::max(version, static_cast<int>(needed));
  } else if (auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    for (ir::Model& stage : pipeline->stages) {
      raise_opset_as_needed(stage);
      version = std::max(version, stage.specification_version);
    }
  }
}

}  // namespace russet::optimize
