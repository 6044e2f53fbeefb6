#pragma once

#include "ir/model.h"

namespace russet::optimize {

/// Raises each program to the oldest opset that has all its ops, up to iOS18, and the specification
/// versions around it to match. Ops that the new opset redefines are rewritten to mean the same.
void raise_opset_as_needed(ir::Model& model);

/// The same for a model that is one program, to an opset of the caller's.
void raise_opset(ir::Model& model, ir::Opset opset);

}  // namespace russet::optimize
