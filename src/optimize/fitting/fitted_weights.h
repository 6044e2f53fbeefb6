#pragma once

#include <map>
#include <memory>
#include <span>

#include "base/scratch_file.h"
#include "optimize/weights/compress_weights.h"
#include "runtime/session_options.h"

namespace russet::optimize {

/// A weight that is to be compressed.
struct Candidate {
  ir::Constant weight;
  WeightScheme scheme;
  bool is_looked_up = false;
  bool is_multiplied = false;
  /// What each function calls it, with the index of the model that has the function.
  std::vector<std::pair<size_t, std::string>> names;
};

/// In the order of their first use. There is a recipe for each model. Of a weight that functions
/// share, the first one's scheme counts.
std::vector<Candidate> find_candidates(std::span<const ir::Model> models,
                                       std::span<const Recipe> recipes);

/// The values that a compressed form of `original` stands for, as a run computes them.
ir::Constant decoded(const CompressedWeight& weight, const ir::Constant& original,
                     const runtime::SessionOptions& session);

/// The weights that are to be fitted, and the results so far, which wait on disk.
class FittedWeights {
 public:
  /// The results lie on the file system of `scratch_folder`, for as long as any is held.
  FittedWeights(std::span<const Candidate> candidates, const std::string& scratch_folder,
                ThreadPool& pool);

  /// Null unless the weight has yet to be fitted.
  const Candidate* waiting(const ir::Constant& weight) const;
  /// Null unless it has been, and was not skipped.
  const CompressedWeight* result_for(const ir::Constant& weight) const;

  /// Without an objective it is compressed blindly, and `reason` says why.
  void fit(const Candidate& candidate, const std::optional<Objective>& objective,
           std::string_view reason);

  bool is_complete() const { return results_.size() == candidates_.size(); }
  const EncodedWeights& results() const { return results_; }
  /// In elements.
  Progress progress(std::string_view stage) const { return {stage, done_, total_}; }

 private:
  ir::Constant on_disk(const ir::Constant& part) const;

  std::map<const void*, Candidate> candidates_;
  EncodedWeights results_;
  std::shared_ptr<ScratchFile> file_;
  ThreadPool& pool_;
  int64_t done_ = 0;
  int64_t total_ = 0;
};

}  // namespace russet::optimize
