#include "check/load_gate.h"

#include <map>

#include "check/checker.h"

namespace russet::rules {

std::optional<Finding> new_load_failure(const ir::Model& written,
                                        FunctionRef<std::vector<Original>()> originals) {
  const std::vector<Finding> failures = Checker::load_failures(written, Level::warning);
  if (failures.empty()) return std::nullopt;

  std::map<std::string, Level> inherited;
  for (const Original& original : originals()) {
    // A NeuralNetwork can be written only as a program, so it inherits the warnings about that
    // form, but not the errors.
    for (const Finding& old : Checker::load_failures(original.as_written, Level::warning)) {
      if (old.level == Level::warning) inherited.try_emplace(old.rule, old.level);
    }
    for (const Finding& old : Checker::load_failures(original.as_read, Level::error))
      inherited[old.rule] = old.level;
  }
  for (const Finding& failure : failures) {
    const auto old = inherited.find(failure.rule);
    if (old == inherited.end() || old->second < failure.level) return failure;
  }
  return std::nullopt;
}

}  // namespace russet::rules
