#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "optimize/passes.h"

// Choosing the ops to leave in float.

namespace russet::optimize {

using OpNames = std::vector<std::string>;

/// The ops that were quantized, first the one whose own result suffers most on the samples.
OpNames rank_by_sensitivity(const Rewritten& quantized, std::span<const Sample> samples,
                            const runtime::SessionOptions& options,
                            const ProgressCallback& progress);

/// Whether the model is good enough with these ops in float.
using Trial = FunctionRef<bool(const OpNames&)>;

/// Finds the shortest prefix of `ranked` that `suffices`, drops from it the ops that prove
/// needless, and then adds ops in the order of their rank until it `confirms` too. Nothing if no op
/// can stay quantized.
std::optional<OpNames> fewest_in_float(const OpNames& ranked, Trial suffices, Trial confirms);

}  // namespace russet::optimize
