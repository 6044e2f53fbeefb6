#pragma once

#include <optional>
#include <set>

#include "analysis/statistics.h"

namespace russet::optimize {

/// The values to watch so that int8_share() can weigh ops whose shapes are flexible.
std::set<ir::ValueId> sizes_to_watch(const ir::Function& function);

/// Of the multiply-adds with a weight, in `conv`, `conv_transpose`, `linear` and `matmul`, the
/// share whose input and weight are both 8-bit. Each op counts once; one with a flexible shape
/// counts at its mean size in `statistics`, or else not at all. Nothing if no op counts.
std::optional<double> int8_share(const ir::Model& model, const analysis::Statistics& statistics);

}  // namespace russet::optimize
