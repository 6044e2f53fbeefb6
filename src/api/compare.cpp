#include "russet/compare.h"

#include <cmath>

#include "analysis/layer_comparer.h"
#include "analysis/output_comparer.h"
#include "api/backends.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/file_writer.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/staged_output.h"
#include "formats/model_file.h"
#include "ir/names.h"
#include "russet/internal/reports.h"
#include "tasks/text_comparison.h"

namespace russet {
namespace {

void measure(const std::string& path_a, const std::string& path_b, SampleSource& samples,
             const CompareOptions& options, CompareReport& report) {
  const ir::Model a = formats::read_model(path_a, options.model.function, options.progress);
  ir::Model b = formats::read_model(path_b, options.model.function, options.progress);
  ir::restore_feature_names(b, a.description);
  const runtime::SessionOptions session = api::open_backend(options.model);
  analysis::OutputComparer outputs(a, b, session);
  std::optional<analysis::LayerComparer> layers;
  if (options.layers) layers.emplace(a, b, session);

  samples.prepare(a.description.interface_of(options.model.function));
  while (const std::optional<Sample> sample = samples.next()) {
    const Progress progress{"comparing", report.samples++, samples.size()};
    outputs.add(*sample, options.progress, progress);
    if (layers) layers->add(*sample, options.progress, progress);
  }
  if (report.samples == 0) fail(ErrorCode::bad_data, "there are no samples to compare on");
  report.outputs = outputs.outputs();
  if (layers) report.layers = layers->layers();
  report.bytes_a = size_on_disk(path_a);
  report.bytes_b = size_on_disk(path_b);
}

/// The size of a language model's parts.
int64_t size_of_parts(const language::Parts& parts) {
  int64_t bytes = 0;
  for (const ir::Model& part : parts.models) bytes += size_on_disk(part.path);
  return bytes;
}

void measure_text(const std::string& path_a, const std::string& path_b, const Text& text,
                  const CompareOptions& options, CompareReport& report) {
  const std::optional<double> least = options.min_agreement;
  require_argument(!least || (*least >= 0 && *least <= 1),
                   "the minimum agreement must be from 0 to 1, not {}", least.value_or(0));
  const language::Parts a(path_a, options.progress);
  const language::Parts b(path_b, options.progress);
  tasks::compare_on_text(a, b, text, api::open_backend(options.model), options, report);
  report.bytes_a = size_of_parts(a);
  report.bytes_b = size_of_parts(b);
  report.passed = !least || report.text.value().agreement >= *least;
}

/// What every comparison does around `fill`. `data` is the file that it reads, if any.
CompareReport make_report(const std::string& a, const std::string& b, const std::string& data,
                          const CompareOptions& options,
                          FunctionRef<void(const CompareOptions&, CompareReport&)> fill) {
  CompareOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  if (chosen.min_snr && !std::isfinite(*chosen.min_snr)) {
    fail(ErrorCode::bad_argument, "the minimum SNR must be finite, not {}", *chosen.min_snr);
  }
  std::optional<StagedOutput> page;
  if (!chosen.html.empty()) {
    api::check_apart_from(chosen.html, {a, b, data});
    page.emplace(chosen.html, StagedOutput::Kind::file, chosen.force);
  }

  CompareReport report{.a = name_of(a), .b = name_of(b), .min_snr = chosen.min_snr};
  if (report.a == report.b) {
    report.a = a;
    report.b = b;
  }
  fill(chosen, report);
  if (chosen.min_snr) {
    const OutputComparison* worst = worst_output(report);
    if (worst == nullptr) fail(ErrorCode::bad_argument, "no output has an SNR: all are labels");
    report.passed &= snr_of(*worst) >= *chosen.min_snr;
  }

  if (page) {
    write_file(page->path(), to_html(report));
    page->publish();
  }
  return report;
}

}  // namespace

CompareReport compare(const std::string& a, const std::string& b, SampleSource& samples,
                      const CompareOptions& options) {
  require_argument(!options.min_agreement, "a minimum agreement needs a text");
  return make_report(a, b, samples.path(), options,
                     [&](const CompareOptions& chosen, CompareReport& report) {
                       measure(a, b, samples, chosen, report);
                     });
}

CompareReport compare_text(const std::string& a, const std::string& b, const Text& text,
                           const CompareOptions& options) {
  return make_report(a, b, text.path, options,
                     [&](const CompareOptions& chosen, CompareReport& report) {
                       measure_text(a, b, text, chosen, report);
                     });
}

}  // namespace russet
