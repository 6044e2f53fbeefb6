#pragma once

#include <map>
#include <set>
#include <string_view>

#include "analysis/statistics.h"
#include "optimize/recipe/methods.h"

namespace russet::optimize {

using Ranges = std::map<ir::ValueId, analysis::Range>;

/// Why an op that reads this value should stay in float; empty if it need not.
std::string_view reason_to_stay_float(const analysis::TensorStatistics& seen);

/// The range of each value in `quantized`, all of which must have statistics. A concat that is
/// quantized shares one range with its inputs, so that it only moves integers.
Ranges choose_ranges(const ir::Function& function, const std::set<ir::ValueId>& quantized,
                     const analysis::FunctionStatistics& statistics, const Methods& methods);

}  // namespace russet::optimize
