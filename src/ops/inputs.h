#pragma once

#include "ops/registry.h"

namespace russet::ops {

/// Calls `visit(value, parameter)` for each input of an op that has passed check_signature().
template <typename Visit>
void for_each_input(const ir::Function& function, const ir::Operation& op, Visit visit) {
  const Definition& definition = definition_of(op.type, function.opset);
  for (const ir::Argument& argument : op.inputs) {
    for (const ir::ValueId value : argument.values) {
      visit(value, *definition.find(argument.parameter));
    }
  }
}

}  // namespace russet::ops
