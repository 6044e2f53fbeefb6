#pragma once

#include <string>
#include <vector>

#include "optimize/fitting/calibration_data.h"

namespace russet::optimize {

/// Chooses a width and a size of group for each weight, so that the model has the least loss in
/// the bits or the bytes that the options allow.
class BudgetSearch {
 public:
  /// The arguments must outlive the search. `recipes` say which weights may be compressed.
  BudgetSearch(const language::Parts& model, std::span<const Recipe> recipes,
               const CompressOptions& options, const runtime::SessionOptions& session);

  /// The model's parts, with next to nothing in place of those weights. They cannot run.
  std::vector<ir::Model> hollow_models() const;

  /// Returns a configuration file. `other_bytes` is what the hollow models take with all that goes
  /// with them, which matters only for a size. Throws at once if no choice is small enough.
  std::string choose(int64_t other_bytes, CalibrationData& data, const std::string& scratch_folder,
                     const ProgressCallback& progress);
  /// The mean over all weights, if those that may be compressed take about `bits`. The options'
  /// bits may be changed to this between calls of choose().
  double mean_bits_with(double bits) const;

 private:
  /// Nothing stands for leaving a weight in float.
  struct Choice {
    std::optional<WeightScheme> scheme;
    int64_t bytes;
  };

  /// Those of each candidate.
  using Choices = std::vector<std::vector<Choice>>;

  std::vector<Choice> choices_for(const Candidate& candidate) const;
  int64_t bytes_to_spend(int64_t other_bytes) const;
  int64_t least_bytes() const;
  int64_t fixed_bytes() const;
  Choices without_narrow_choices(int64_t budget) const;
  std::string write_config(const Choices& choices, const std::vector<size_t>& chosen) const;

  const language::Parts& model_;
  const CompressOptions& options_;
  const runtime::SessionOptions& session_;
  std::vector<Candidate> candidates_;
  Choices choices_;
  /// Measured once.
  std::vector<double> sensitivities_;
};

}  // namespace russet::optimize
