#pragma once

#include <span>
#include <string>

#include "russet/quantize.h"

namespace russet::analysis {

struct Judgement {
  Verdict verdict = Verdict::unmeasured;
  /// A clause that gives the figure which decided.
  std::string reason;
};

/// By the worst output.
Judgement judge(std::span<const OutputAccuracy> outputs);
/// By a language model's mean KL divergence, in nats.
Judgement judge_text(double kl_mean);

/// Labels do not count, and an output that has changed its shape is all noise.
std::optional<double> lowest_snr(std::span<const OutputAccuracy> outputs,
                                 std::optional<double> OutputAccuracy::*kind);
/// The lower of the pooled SNR and the median sample's, which is what a gate holds outputs to.
std::optional<double> lowest_snr(std::span<const OutputAccuracy> outputs);

}  // namespace russet::analysis
