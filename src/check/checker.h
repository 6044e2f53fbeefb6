#pragma once

#include <vector>

#include "check/rule.h"

namespace russet::rules {

/// The table of rules.
std::vector<const Rule*> all_rules();

/// A finding, and where in the model it is.
struct Hit {
  Finding finding;
  const Rule* rule;
  /// Null for a rule that looks at stages.
  const ir::Operation* op;
};

/// Whether the finding is below the level that fails the check.
inline bool passes(const Finding& finding, const CheckOptions& options) {
  return !options.fail_on || finding.level < *options.fail_on;
}

/// Checks a model against the rules.
class Checker {
 public:
  /// Throws for a target or a rule that it does not know.
  explicit Checker(const CheckOptions& options);

  int target() const { return target_; }

  /// The highest level comes first. `search` is null, or has run the samples through this same
  /// model object.
  std::vector<Hit> find(const ir::Model& model, const analysis::BadValueLog* search) const;

  /// The findings that say "will not load", at `level` or above, for the newest system.
  static std::vector<Finding> load_failures(const ir::Model& model, Level level);

  /// What Core ML's validator rejects on every system: the errors that are about no one op.
  static std::vector<Finding> violations(const ir::Model& model);

 private:
  std::vector<Hit> find_in_stages(const ir::Model& model) const;

  int target_;
  std::vector<const Rule*> rules_;
};

}  // namespace russet::rules
