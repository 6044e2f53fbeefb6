#pragma once

#include "cpu/windows.h"

namespace russet::cpu {

/// Emits a `conv` with one filter for each channel.
void emit_depthwise(const ops::Call& call, const Convolution& conv, Lowering& plan);

/// Emits a dense `conv` together with its activation and a depthwise layer, if nothing else reads
/// their results. Returns whether it did.
bool emit_expansion_and_depthwise(const ops::Call& call, const Convolution& conv, Lowering& plan);

}  // namespace russet::cpu
