#pragma once

#include "ops/builder.h"

namespace russet::optimize {

// Each takes an op of the opset before, and appends ops that define the same outputs with the same
// meaning. Parameters that are new are written out, as Apple's converter writes them.

void append_for_ios16(ops::Builder& builder, ir::Operation op);
void append_for_ios17(ops::Builder& builder, ir::Operation op);
void append_for_ios18(ops::Builder& builder, ir::Operation op);

}  // namespace russet::optimize
