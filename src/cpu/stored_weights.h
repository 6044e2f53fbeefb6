#pragma once

#include <optional>

#include "cpu/coding/coded_weights.h"
#include "cpu/lowering.h"

namespace russet::cpu {

/// The layout in which a value is free to read. The transpose of a constant lies as that does.
Layout stored_layout(const Lowering& plan, ir::ValueId value);

/// A float weight as it lies in the model, if it can be decoded from there in the order of
/// `layout`: a constant, or the result of constexpr ops that are not sparse. It may have been
/// reshaped, widened or transposed since, so the result's shape may differ from the value's.
/// Nothing large is read or copied, so a kernel that captures the result touches only the rows that
/// it decodes.
std::optional<kernels::CodedWeight> stored_weight(const Lowering& plan, ir::ValueId value,
                                                  const Layout& layout = {});

}  // namespace russet::cpu
