#pragma once

#include "analysis/statistics.h"
#include "optimize/recipe/outcomes.h"
#include "optimize/recipe/recipe.h"

namespace russet::optimize {

/// Puts `quantize` and `dequantize` pairs around the function's activation sites. `statistics` must
/// come from watching activations_to_watch(). The opset may need raising afterwards.
void quantize_activations(ir::Function& function, const analysis::FunctionStatistics& statistics,
                          const Recipe& recipe, const Recorder& recorder);

}  // namespace russet::optimize
