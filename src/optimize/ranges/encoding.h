#pragma once

#include "analysis/statistics.h"
#include "cpu/kernels/stream.h"

namespace russet::optimize {

using kernels::Encoding;

/// The finest encoding in the integer type `codes` that covers `range` to half a step. Its scale is
/// exact in `real`, fp16 or fp32, and is never zero; no value in the range decodes to infinity.
Encoding choose_encoding(analysis::Range range, DType codes, bool symmetric, DType real);

/// The multiples of its scale that an encoding has codes for, and that are finite in `real`.
struct Steps {
  float lowest;
  float highest;
};
Steps steps_of(const Encoding& encoding, DType real);

}  // namespace russet::optimize
