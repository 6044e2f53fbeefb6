#pragma once

#include <span>
#include <vector>

#include "analysis/sample_runner.h"
#include "russet/quantize.h"

namespace russet::analysis {

/// A sample, and what a model made of it.
struct Reference {
  Sample sample;
  OutputsByFunction outputs;
};

std::vector<Reference> run_references(const ir::Model& model,
                                      const runtime::SessionOptions& options,
                                      std::span<const Sample> samples,
                                      const ProgressCallback& progress);

/// Runs `model` on the references' samples, and says how close each output comes to theirs.
/// `see` is shown each reference, and what the model made of its sample.
std::vector<OutputAccuracy> measure_accuracy(
    const ir::Model& model, const runtime::SessionOptions& options,
    std::span<const Reference> references, const ProgressCallback& progress,
    const std::function<void(const Reference&, const OutputsByFunction&)>& see = {});

}  // namespace russet::analysis
