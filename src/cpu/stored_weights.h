#pragma once

#include <optional>

#include "cpu/coding/coded_weights.h"
#include "cpu/lowering.h"

namespace russet::cpu {

/// A float weight as it lies in the model, if it can be decoded from there: a constant, or the
/// result of a constexpr op that is not sparse and whose own inputs are stored. Nothing large is
/// read or copied, so a kernel that captures the result touches only the rows that it decodes.
std::optional<kernels::CodedWeight> stored_weight(const Lowering& plan, ir::ValueId value);

}  // namespace russet::cpu
