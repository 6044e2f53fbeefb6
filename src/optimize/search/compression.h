#pragma once

#include <vector>

#include "optimize/fitting/calibration_data.h"
#include "optimize/passes.h"

// The two halves of `compress`, between which data is opened and a budget is spent.

namespace russet::optimize {

/// Runs the steps that come before those on weights, in place. There is a recipe for each part.
Outcomes prepare_parts(std::vector<ir::Model>& parts, std::span<const Recipe> recipes,
                       backend::Backend& backend, const ProgressCallback& progress);

/// Fits to the data each weight that the recipes compress.
EncodedWeights fit_weights(std::span<const ir::Model> parts, std::span<const Recipe> recipes,
                           const CalibrationData& data, const std::string& scratch_folder,
                           const runtime::SessionOptions& session,
                           const ProgressCallback& progress);

/// Replaces the weights, in place. Those that were not fitted are encoded as they are read.
Outcomes compress_parts(std::vector<ir::Model>& parts, std::span<const Recipe> recipes,
                        const EncodedWeights& fitted, backend::Backend& backend,
                        const ProgressCallback& progress);

}  // namespace russet::optimize
