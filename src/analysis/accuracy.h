#pragma once

#include <span>
#include <vector>

#include "analysis/calibration.h"
#include "russet/quantize.h"

namespace russet::analysis {

/// Runs `model` on the references' samples, and says how close each output comes to theirs.
std::vector<OutputAccuracy> measure_accuracy(const ir::Model& model,
                                             const runtime::SessionOptions& options,
                                             std::span<const Reference> references,
                                             const ProgressCallback& progress);

}  // namespace russet::analysis
