#pragma once

#include "analysis/statistics.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

/// Changes the bias of each `conv` and `linear` whose input is quantized, so that its channels have
/// the means that they had in `original`, of which `quantized` is an edited copy. The means of the
/// errors are worked out from the histograms of the input's channels, so nothing is run.
void correct_biases(const ir::Model& original, ir::Model& quantized,
                    const analysis::Statistics& statistics, const Methods& methods,
                    Outcomes& outcomes);

}  // namespace russet::optimize
