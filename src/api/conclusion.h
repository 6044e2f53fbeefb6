#pragma once

#include <fmt/format.h>

#include <string>

#include "analysis/sample_screen.h"
#include "analysis/verdict.h"

namespace russet::api {

/// What a command knows of its result when it ends.
struct Findings {
  analysis::Judgement judgement;
  /// Such as "16 held-out samples".
  std::string measured_on;
  /// What to try if it has lost too much.
  std::string remedy;
  /// Null without samples.
  const analysis::SampleScreen* screen = nullptr;
  bool should_shrink = false;
};

/// Sets the report's `verdict` and `conclusion`, and adds to its `cautions`.
template <typename Report>
void conclude(Report& report, Findings findings) {
  auto& [verdict, reason] = findings.judgement;
  const std::string shortcoming = findings.screen != nullptr ? findings.screen->shortcoming() : "";
  if (verdict == Verdict::unmeasured) {
    reason = "nothing was run; check it with russet compare";
  } else {
    reason = fmt::format("on {}, {}", findings.measured_on, reason);
    if (!shortcoming.empty()) {
      verdict = std::max(verdict, Verdict::doubtful);
      reason += fmt::format(", and {}; try 100 real samples", shortcoming);
    } else if (verdict != Verdict::good) {
      reason += "; try " + findings.remedy;
    }
  }
  report.verdict = verdict;
  report.conclusion = fmt::format("The result is {}: {}", to_string(verdict), reason);

  if (findings.screen != nullptr) {
    for (std::string& each : findings.screen->warnings())
      report.cautions.push_back(std::move(each));
  }
  if (findings.should_shrink && report.bytes_after > report.bytes_before) {
    report.cautions.push_back(
        fmt::format("the result is larger than the original: {} bytes, from {}", report.bytes_after,
                    report.bytes_before));
  }
  if (verdict > Verdict::good) {
    report.cautions.push_back(fmt::format("the result is {}: {}", to_string(verdict), reason));
  }
}

}  // namespace russet::api
