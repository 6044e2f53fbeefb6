#pragma once

#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

// The parts of reports that hold what the passes did against what the recipe asked.

/// One for each op, by function and then in the order of their values.
std::vector<OpOutcome> quantize_outcomes(const Outcomes& outcomes);
std::vector<CompressOutcome> compress_outcomes(const Outcomes& outcomes);

/// The few ops whose outputs are furthest from what they were fitted to.
std::vector<LayerLoss> worst_layers(const Outcomes& outcomes);

/// A sentence for each request that was not carried out, unless the outcome of an op says so.
std::vector<std::string> unmet_requests(const Recipe& recipe, const Outcomes& outcomes);

}  // namespace russet::optimize
