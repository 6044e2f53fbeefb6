#include "russet/check.h"

#include <algorithm>

#include "api/backends.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "check/checker.h"
#include "formats/model_file.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"
#include "tasks/text_faults.h"

namespace russet {
namespace {

CheckReport check_model(const ir::Model& loaded, SampleSource* samples, const CheckOptions& options,
                        const rules::Checker& checker) {
  const Interface interface = at_place(
      {.file = loaded.path}, [&] { return loaded.description.interface_of(options.function); });

  CheckReport report;
  std::optional<analysis::BadValueSearch> search;
  if (samples != nullptr) {
    search.emplace(loaded,
                   api::open_backend({options.threads, options.function, Precision::strict}));
    samples->prepare(interface);
    for (; const std::optional<Sample> sample = samples->next(); ++report.samples) {
      search->run(*sample, options.progress, {"checking", report.samples, samples->size()});
    }
    if (report.samples == 0) fail(ErrorCode::bad_data, "there are no samples");
  }
  at_place({.file = loaded.path}, [&] {
    for (const rules::Hit& hit : checker.find(loaded, search ? &*search : nullptr)) {
      report.findings.push_back(hit.finding);
      report.passed &= rules::passes(hit.finding, options);
    }
  });
  return report;
}

void rank_findings(CheckReport& report, const CheckOptions& options) {
  std::stable_sort(report.findings.begin(), report.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.level > b.level; });
  report.passed = report.findings.empty() || rules::passes(report.findings[0], options);
}

/// Checks each partition of an ExecuTorch program, and runs the samples through one method.
CheckReport check_partitions(const formats::Contents& contents, SampleSource* samples,
                             const CheckOptions& options, const rules::Checker& checker) {
  CheckReport report;
  if (samples != nullptr || !options.function.empty()) {
    const ir::Model method = formats::read_model(contents.parts[0].model.path, options.function);
    report = check_model(method, samples, options, checker);
    std::erase_if(report.findings, [](const Finding& finding) { return finding.sample.empty(); });
    for (Finding& finding : report.findings) {
      finding.function = options.function.empty() ? contents.default_method : options.function;
    }
  }
  for (const formats::Contents::Part& part : contents.parts) {
    for (Finding& finding : check_model(part.model, nullptr, {}, checker).findings) {
      finding.function = part.name;
      report.findings.push_back(std::move(finding));
    }
  }
  rank_findings(report, options);
  return report;
}

/// `log` may be null.
CheckReport check_parts(const language::Parts& parts, const analysis::BadValueLog* log,
                        const CheckOptions& options, const rules::Checker& checker) {
  CheckReport report;
  for (const ir::Model& part : parts.models) {
    const std::string name = parts.models.size() > 1 ? name_of(part.path) : "";
    for (rules::Hit& hit : at_place({.file = part.path}, [&] { return checker.find(part, log); })) {
      std::string& function = hit.finding.function;
      function = function.empty() ? name : qualified(name, function);
      report.findings.push_back(std::move(hit.finding));
    }
  }
  rank_findings(report, options);
  return report;
}

}  // namespace

CheckReport check(const std::string& model, SampleSource* samples, const CheckOptions& options) {
  CheckOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const rules::Checker checker(chosen);
  if (language::names_parts(model)) {
    require_argument(samples == nullptr, "a language model is checked on text, not on data");
    return check_parts(language::Parts(model, chosen.progress), nullptr, chosen, checker);
  }
  const formats::Contents contents = formats::read_contents(model, chosen.progress);
  return contents.is_executorch() ? check_partitions(contents, samples, chosen, checker)
                                  : check_model(contents.parts[0].model, samples, chosen, checker);
}

CheckReport check_text(const std::string& model, const Text& text, const CheckOptions& options) {
  CheckOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const rules::Checker checker(chosen);
  const language::Parts parts(model, chosen.progress);
  analysis::BadValueLog log(parts.models);
  const language::Model watched(
      parts, api::open_backend({chosen.threads, chosen.function, Precision::strict}),
      analysis::BadValueLog::watch);
  const language::Windows windows(text, parts.layout, {&watched});
  const int64_t followed = tasks::find_first_fault(watched, windows, log, chosen.progress);
  CheckReport report = check_parts(parts, &log, chosen, checker);
  report.samples = followed;
  return report;
}

}  // namespace russet
