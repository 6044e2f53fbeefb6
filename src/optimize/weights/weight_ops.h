#pragma once

#include "ops/builder.h"
#include "optimize/weights/weight_encoder.h"

namespace russet::optimize {

/// Appends the `constexpr_*` ops that take the place of the `const` op `original` and define its
/// value. They are those of iOS16 if the opset is older than iOS18 and those can hold the weight.
/// The opset may need raising afterwards.
void append_weight(ops::Builder& builder, ir::Operation original, const CompressedWeight& weight);

}  // namespace russet::optimize
