#pragma once

#include "backend/backend.h"
#include "optimize/activations/int8_share.h"
#include "optimize/evidence.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

struct Rewritten {
  ir::Model model;
  /// The original in float, but with the scaled channels and the names that `model` has. Empty
  /// without evidence.
  ir::Model equalized;
  Outcomes outcomes;
  Int8Share int8_share;
  int64_t zero_points = 0;
  int64_t added_muls = 0;
};

/// Runs the steps of a recipe in their order. `backend` must outlive the result, whose weights are
/// computed as they are read.
Rewritten run_passes(ir::Model model, Recipe recipe, Evidence evidence, backend::Backend& backend,
                     const ProgressCallback& progress);

}  // namespace russet::optimize
