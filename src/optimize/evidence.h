#pragma once

#include "analysis/calibration.h"
#include "optimize/recipe/recipe.h"
#include "optimize/rounding/hessians.h"
#include "optimize/weights/compress_weights.h"

namespace russet::optimize {

/// What the passes know of the data.
struct Evidence {
  analysis::Statistics statistics;
  /// Null for a recipe that needs no data.
  const Hessians* hessians = nullptr;
  /// The weights that have been fitted to it already.
  EncodedWeights fitted;
};

/// What calibration must gather for the activations of `recipe`, which must outlive the result.
analysis::CalibrationOptions calibration_for(const Recipe& recipe,
                                             const runtime::SessionOptions& session,
                                             const ProgressCallback& progress);

/// Takes the one pass over `samples`. It stops at `pass.limit` unless ranges or Hessians need them
/// all. `statistics_files`, if there are any, take their place for activations. `samples` may be
/// null.
analysis::Calibration gather(const ir::Model& model, const Recipe& recipe,
                             analysis::CalibrationOptions pass, SampleSource* samples,
                             std::span<const std::string> statistics_files, Hessians& hessians);

}  // namespace russet::optimize
