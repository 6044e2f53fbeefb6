#pragma once

#include "ir/use_def.h"

namespace russet::ops {

/// Whether a `dequantize` op makes the value.
bool is_dequantized(const ir::UseDef& uses, ir::ValueId value);

/// The value that a `quantize` and `dequantize` pair starts from, or else `value` itself.
ir::ValueId before_quantization(const ir::UseDef& uses, ir::ValueId value);

/// Whether the value is stored in the model, plainly or compressed.
bool is_stored(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value);

/// Whether the value is stored as 8-bit integers with scales.
bool is_eight_bit_weight(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value);

}  // namespace russet::ops
