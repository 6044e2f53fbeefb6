#pragma once

#include "optimize/passes.h"
#include "optimize/search/sample_splitter.h"

namespace russet::optimize {

/// How close a quantized model must stay to the original. See QuantizeOptions.
struct AccuracyTarget {
  std::optional<double> min_snr;
  std::function<double(const std::string& package)> metric;
  double max_drop = 0;
  /// The metric is shown packages in a temporary folder beside this path.
  std::string output;
  std::optional<double> min_agreement;
  TaskOptions judging;

  bool is_set() const { return is_checked_on_samples() || metric; }
  bool is_checked_on_samples() const { return min_snr || min_agreement; }
};

/// Throws if the options' target is not a number, or lacks the samples that it needs.
AccuracyTarget target_of(const QuantizeOptions& options, const std::string& output,
                         bool has_samples);

/// Follows the recipe for all but the fewest ops that the target needs in float, and fills the
/// report's `target`, `outputs`, `task` and `samples_checked`. If the target cannot be met, the
/// result is the last that was tried.
Rewritten meet_target(const ir::Model& model, const Recipe& recipe, const Evidence& evidence,
                      const AccuracyTarget& target, const SampleSplitter& samples,
                      const runtime::SessionOptions& session, const ProgressCallback& progress,
                      QuantizeReport& report);

/// Gives the reason for each op that the search left in float.
void explain_float_ops(const TargetOutcome& target, std::vector<OpOutcome>& ops);

}  // namespace russet::optimize
