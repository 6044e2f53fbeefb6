#pragma once

#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/difference.h"
#include "analysis/sample_runner.h"

namespace russet::analysis {

/// Compares the outputs of two models, a sample at a time. Nothing is watched, so they are the very
/// outputs that a user of each model gets.
class OutputComparer {
 public:
  /// Both models must outlive the comparer, unchanged. Throws if their interfaces differ.
  OutputComparer(const ir::Model& a, const ir::Model& b, const runtime::SessionOptions& options);

  /// `callback` is told of `progress` between ops, so that it can cancel.
  /// Returns the outputs of A and of B.
  std::pair<OutputsByFunction, OutputsByFunction> add(const Sample& sample,
                                                      const ProgressCallback& callback,
                                                      const Progress& progress);

  std::vector<OutputComparison> outputs() const;

 private:
  struct Tally {
    Difference difference;
    int64_t choices = 0;
    int64_t equal_choices = 0;
    std::vector<Disagreement> disagreements;
    /// How many numbers A gave, and the extremes of the finite ones.
    int64_t numbers = 0;
    double least = INFINITY;
    double most = -INFINITY;

    void note_numbers(const Feature& a);
    std::string_view lack() const;
    void add(const std::string& sample, const Feature& a, const Feature& b);
  };

  const Description& description_;
  SampleRunner a_;
  SampleRunner b_;
  /// By function and name.
  std::map<std::pair<std::string, std::string>, Tally> tallies_;
};

}  // namespace russet::analysis
