#pragma once

#include <vector>

#include "ops/weight_sites.h"
#include "optimize/weights/weight_encoder.h"

namespace russet::optimize {

inline constexpr std::string_view kAlreadyCompressed = "already compressed";

/// What a recipe means for one weight of a function.
struct WeightDecision {
  /// All that use it. There is at least one.
  std::vector<ops::WeightSite> sites;
  /// Set if the weight is to be compressed.
  std::optional<WeightScheme> scheme;
  bool gptq = false;
  std::string_view skipped_because;

  ir::ValueId weight() const { return sites[0].weight; }
};

/// In the order of the weights' values.
std::vector<WeightDecision> decide_weights(const ir::Function& function, const ir::UseDef& uses,
                                           const Recipe& recipe);

}  // namespace russet::optimize
