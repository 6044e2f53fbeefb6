#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "optimize/recipe/recipe.h"

namespace russet::optimize {

/// What one step did to an op, or to one of its weights.
struct Outcome {
  enum class Status {
    done,
    skipped,
    already_done,  ///< Skipped, since the model came that way.
  };

  /// The label of ir::for_each_function().
  std::string function;
  /// The op's first output, or 0 if it has none.
  ir::ValueId output = 0;
  std::string name;
  std::string type;
  Step step;
  Status status;
  /// What was made if it was done, and otherwise why not.
  std::string detail;
  /// Of the op's output, if its weight was fitted to data.
  std::optional<double> snr;
};

/// In the order in which the passes ran.
using Outcomes = std::vector<Outcome>;

inline constexpr std::string_view kSkippedBySettings = "the settings skip it";

/// What reports call an op: by its name, or else by that of its first output.
const std::string& name_of(const ir::Function& function, const ir::Operation& op);

/// How passes tell what they do to one function. Its arguments must outlive it.
class Recorder {
 public:
  Recorder(const std::string& label, const ir::Function& function, Outcomes& outcomes)
      : label_(label), function_(function), outcomes_(outcomes) {}

  void add(const ir::Operation& op, Step step, Outcome::Status status,
           std::string_view detail) const;
  void done(const ir::Operation& op, Step step, std::string_view change = {},
            std::optional<double> snr = {}) const {
    add(op, step, Outcome::Status::done, change);
    outcomes_.back().snr = snr;
  }
  void skipped(const ir::Operation& op, Step step, std::string_view reason) const {
    add(op, step, Outcome::Status::skipped, reason);
  }

 private:
  const std::string& label_;
  const ir::Function& function_;
  Outcomes& outcomes_;
};

}  // namespace russet::optimize
