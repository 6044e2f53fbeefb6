#include "russet/check.h"

#include <algorithm>

#include "api/backends.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "check/blind_spots.h"
#include "check/checker.h"
#include "check/placement.h"
#include "formats/model_file.h"
#include "russet/internal/reports.h"
#include "russet/internal/text.h"
#include "tasks/text_faults.h"

namespace russet {
namespace {

/// Gathers the report on a model, or on the parts that make one.
class Examination {
 public:
  explicit Examination(const CheckOptions& options)
      : options_(options),
        heartbeat_(options_.progress),
        checker_(options_),
        session_(api::open_backend({.threads = options.threads,
                                    .function = options.function,
                                    .precision = Precision::strict,
                                    .device = options.device})) {}

  CheckReport of_model(const std::string& path, SampleSource* samples) && {
    if (language::names_parts(path)) {
      require_argument(samples == nullptr, "a language model is checked on text, not on data");
      add_parts(language::Parts(path, options_.progress), nullptr);
      return finish();
    }
    const formats::Contents contents = formats::read_contents(path, options_.progress);
    if (contents.is_executorch()) {
      add_partitions(contents, samples);
    } else {
      const ir::Model& model = contents.parts[0].model;
      add(model, run(model, samples).get(), [](const std::string& label) { return label; });
    }
    return finish();
  }

  CheckReport on_text(const std::string& path, const Text& text) && {
    const language::Parts parts(path, options_.progress);
    analysis::BadValueLog log(parts.models);
    const language::Model watched(parts, session_, analysis::BadValueLog::watch);
    const language::Windows windows(text, parts.layout, {&watched});
    report_.samples = tasks::find_first_fault(watched, windows, log, options_.progress);
    add_parts(parts, &log);
    return finish();
  }

 private:
  /// Null without samples.
  std::unique_ptr<analysis::BadValueSearch> run(const ir::Model& model, SampleSource* samples) {
    const Interface interface = at_place({.file = model.path}, [&] {
      return options_.function.empty() && samples == nullptr
                 ? Interface()
                 : model.description.interface_of(options_.function);
    });
    if (samples == nullptr) return nullptr;
    auto search = std::make_unique<analysis::BadValueSearch>(model, session_);
    samples->prepare(interface);
    for (; const std::optional<Sample> sample = samples->next(); ++report_.samples) {
      search->run(*sample, options_.progress, {"checking", report_.samples, samples->size()});
    }
    if (report_.samples == 0) fail(ErrorCode::bad_data, "there are no samples");
    return search;
  }

  /// `log` may be null. `relabel` places the model's own functions and stages in the whole.
  void add(const ir::Model& model, const analysis::BadValueLog* log,
           FunctionRef<std::string(const std::string&)> relabel) {
    at_place({.file = model.path}, [&] {
      for (rules::Hit& hit : checker_.find(model, log)) {
        hit.finding.function = relabel(hit.finding.function);
        report_.findings.push_back(std::move(hit.finding));
      }
      for (Placement& placement : rules::place_ops(model)) {
        placement.function = relabel(placement.function);
        report_.placement.push_back(std::move(placement));
      }
      const std::string part = relabel({});
      for (const std::string& reason : rules::blind_spots(model, *session_.backend)) {
        report_.not_checked.push_back(part.empty() ? reason : fmt::format("{}: {}", part, reason));
      }
    });
  }

  void add_parts(const language::Parts& parts, const analysis::BadValueLog* log) {
    for (const ir::Model& part : parts.models) {
      const std::string name = parts.models.size() > 1 ? name_of(part.path) : "";
      add(part, log,
          [&](const std::string& label) { return label.empty() ? name : qualified(name, label); });
    }
  }

  /// Checks each partition of an ExecuTorch program, and runs the samples through one method.
  void add_partitions(const formats::Contents& contents, SampleSource* samples) {
    const std::string& function = options_.function;
    if (samples != nullptr || !function.empty()) {
      const ir::Model method = formats::read_model(contents.parts[0].model.path, function);
      for (rules::Hit& hit : checker_.find(method, run(method, samples).get())) {
        if (hit.finding.sample.empty()) continue;
        hit.finding.function = function.empty() ? contents.default_method : function;
        report_.findings.push_back(std::move(hit.finding));
      }
    }
    for (const formats::Contents::Part& part : contents.parts) {
      add(part.model, nullptr, [&](const std::string&) { return part.name; });
    }
  }

  CheckReport finish() {
    std::ranges::stable_sort(report_.findings, std::greater(), &Finding::level);
    if (!report_.findings.empty() && !rules::passes(report_.findings[0], options_)) {
      report_.result = CheckResult::failed;
    } else if (!report_.not_checked.empty()) {
      report_.result = CheckResult::not_checked;
    }
    report_.passed = report_.result == CheckResult::passed || !options_.fail_on;
    return std::move(report_);
  }

  CheckOptions options_;
  const Heartbeat heartbeat_;
  const rules::Checker checker_;
  const runtime::SessionOptions session_;
  CheckReport report_;
};

}  // namespace

CheckReport check(const std::string& model, SampleSource* samples, const CheckOptions& options) {
  return Examination(options).of_model(model, samples);
}

CheckReport check_text(const std::string& model, const Text& text, const CheckOptions& options) {
  return Examination(options).on_text(model, text);
}

}  // namespace russet
