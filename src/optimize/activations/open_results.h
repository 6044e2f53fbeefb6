#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/statistics.h"
#include "optimize/recipe/recipe.h"

namespace russet::optimize {

/// A layer that gives a few tokens values so large that eight bits would drown the others.
struct DrownedResult {
  std::string layer;
  /// Its share of the work of all the layers.
  double work = 0;
};

/// By rising SNR of their usual values.
std::vector<DrownedResult> drowned_results(const ir::Model& model,
                                           const analysis::Statistics& statistics,
                                           const Recipe& recipe);

/// The first of those, up to a small share of the work. They stay in float, with an open pattern.
std::set<std::string> results_to_leave_open(const std::vector<DrownedResult>& ranked);

}  // namespace russet::optimize
