#pragma once

#include <optional>
#include <span>

#include "ir/use_def.h"
#include "optimize/ranges/range_methods.h"

// A layer's result that only float ops read is quantized all the same, to close Apple's pattern.

namespace russet::optimize {

/// The values of such a result that its readers tell apart: a SiLU, for one, gives about zero for
/// all that are far below zero. Nothing if they tell all apart.
std::optional<Range> distinct_range(const ir::Function& function, const ir::UseDef& uses,
                                    ir::ValueId result);

/// The statistics as if no value lay outside `distinct`, which is in the units of the original.
analysis::ChannelHistograms narrowed(analysis::ChannelHistograms seen,
                                     const std::optional<Range>& distinct);

/// Its best range if its channels were divided by `scales`, with the error once they are restored.
RangeAndError closing_range(const analysis::ChannelHistograms& seen, bool is_sequence,
                            std::span<const float> scales = {});

}  // namespace russet::optimize
