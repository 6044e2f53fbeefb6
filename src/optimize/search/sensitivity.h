#pragma once

#include <vector>

#include "optimize/fitting/calibration_data.h"

namespace russet::optimize {

/// The squared error of a weight under a scheme with no data, as a share of its power. It is
/// estimated from some rows.
double distortion_of(const Candidate& candidate, const WeightScheme& scheme,
                     const runtime::SessionOptions& session);

/// For each candidate, how far the model's output moves for each unit of its distortion. Each is
/// fitted under its own scheme and then tried alone, so this runs the model once for each.
std::vector<double> measure_sensitivities(const language::Parts& model,
                                          std::span<const Candidate> candidates,
                                          CalibrationData& data, const std::string& scratch_folder,
                                          const runtime::SessionOptions& session,
                                          const ProgressCallback& progress);

}  // namespace russet::optimize
