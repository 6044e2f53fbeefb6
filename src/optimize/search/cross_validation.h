#pragma once

#include "optimize/passes.h"
#include "optimize/search/sample_splitter.h"

// Measuring a recipe on samples that it has not seen, without giving those samples up: a trial
// model is made before they are calibrated on, and the real one after.

namespace russet::optimize {

struct CrossValidation {
  /// What results are compared with, and what is quantized. The second may be an upgrade.
  const ir::Model& original;
  const ir::Model& model;
  /// As the first samples were gathered.
  const analysis::CalibrationOptions& pass;
  bool is_reported;
  const TaskOptions& judging;
};

/// Adds the samples that were held out to `evidence`, whose Hessians are `hessians`. If the recipe
/// allows, and needs it, the layers that do most harm are left in float. Sets the report's figures
/// for held-out samples, and adds to its count of samples.
void validate(const CrossValidation& job, SampleSplitter& samples, Recipe& recipe,
              Evidence& evidence, Hessians& hessians, QuantizeReport& report);

}  // namespace russet::optimize
