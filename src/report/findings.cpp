#include "russet/check.h"

#include "base/fail.h"
#include "russet/internal/reports.h"

namespace russet {

std::string_view to_string(Severity severity) {
  constexpr std::string_view kNames[] = {"will not load", "wrong numbers",
                                         "leaves the Neural Engine"};
  return kNames[static_cast<int>(severity)];
}

std::string_view to_string(Confidence confidence) {
  constexpr std::string_view kNames[] = {"low", "medium", "high"};
  return kNames[static_cast<int>(confidence)];
}

std::string_view to_string(Level level) {
  constexpr std::string_view kNames[] = {"note", "warning", "error"};
  return kNames[static_cast<int>(level)];
}

std::string place_of(const Finding& finding) {
  if (finding.op_type.empty()) return finding.function;
  std::string place = finding.function.empty() ? "" : finding.function + ": ";
  place +=
      finding.op.empty() ? finding.op_type : fmt::format("{} '{}'", finding.op_type, finding.op);
  return finding.source.empty() ? place : fmt::format("{} (from '{}')", place, finding.source);
}

std::string summary_of(const Finding& finding) {
  const std::string place = place_of(finding);
  return fmt::format("{}{}{} [{}]", place, place.empty() ? "" : ": ", finding.cause, finding.rule);
}

}  // namespace russet
