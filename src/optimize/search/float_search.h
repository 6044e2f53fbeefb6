#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "optimize/passes.h"

// Choosing the ops to leave in float.

namespace russet::optimize {

using OpNames = std::vector<std::string>;

/// Enough to tell which ops suffer most.
inline constexpr size_t kSamplesToRank = 4;

using OpNoise = std::map<std::string, double>;

/// For each op that was quantized, the noise over the signal in its own result on the samples.
OpNoise noise_by_op(const Rewritten& quantized, std::span<const Sample> samples,
                    const runtime::SessionOptions& options, const ProgressCallback& progress);

/// The ops that were quantized, first the one whose own result suffers most on the samples.
OpNames rank_by_sensitivity(const Rewritten& quantized, std::span<const Sample> samples,
                            const runtime::SessionOptions& options,
                            const ProgressCallback& progress);

/// Whether the model is good enough with these ops in float.
using Trial = FunctionRef<bool(const OpNames&)>;

/// Of those that `suffices`, but for the whole of `ranked`.
std::optional<OpNames> shortest_prefix(const OpNames& ranked, Trial suffices);

/// Finds the shortest prefix of `ranked` that `suffices`, drops from it the ops that prove
/// needless, and then adds ops in the order of their rank until it `confirms` too. Nothing if no op
/// can stay quantized.
std::optional<OpNames> fewest_in_float(const OpNames& ranked, Trial suffices, Trial confirms);

}  // namespace russet::optimize
