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
#include "ir/names.h"
#include "optimize/upgrade/int8_interface.h"
#include "russet/internal/reports.h"
#include "tasks/task_comparer.h"
#include "tasks/text_comparison.h"

namespace russet {
namespace {

/// An argmax over the last axis means nothing for boxes, masks and images.
void drop_misleading_agreements(CompareReport& report, const tasks::Meaning& meaning) {
  if (meaning.task == Task::classification) return;
  for (OutputComparison& output : report.outputs) {
    if (output.name != meaning.output && output.name != meaning.boxes) continue;
    output.top1_agreement = find_figure(report.task.value().figures, "pixel_agreement");
    output.disagreements.clear();
  }
}

void measure(const std::string& path_a, const std::string& path_b, SampleSource& samples,
             const CompareOptions& options, CompareReport& report) {
  const ir::Model a = api::read_to_run(path_a, options.model, options.progress);
  ir::Model b = api::read_to_run(path_b, options.model, options.progress);
  ir::restore_feature_names(b, a.description);
  at_place({.file = path_b}, [&] { optimize::restore_float_interface(b, a.description); });
  const runtime::SessionOptions session = api::open_backend(options.model);
  analysis::OutputComparer outputs(a, b, session);
  tasks::TaskComparer task(a, b, options.model.function, options.judging);
  std::optional<analysis::LayerComparer> layers;
  if (options.layers) layers.emplace(a, b, session);

  samples.prepare(a.description.interface_of(options.model.function));
  while (const std::optional<Sample> sample = samples.next()) {
    const Progress progress{"comparing", report.samples++, samples.size()};
    const auto [of_a, of_b] = outputs.add(*sample, options.progress, progress);
    task.add(*sample, of_a, of_b);
    if (options.min_agreement && task.meaning() == nullptr) tasks::refuse_gate_without_task();
    if (layers) layers->add(*sample, options.progress, progress);
  }
  if (report.samples == 0) fail(ErrorCode::bad_data, "there are no samples to compare on");
  report.outputs = outputs.outputs();
  report.task = task.result(true);
  if (report.task) {
    drop_misleading_agreements(report, *task.meaning());
    const std::optional<double> agreement = report.task->agreement;
    report.passed = agreement >= options.min_agreement &&
                    !(options.min_snr && agreement.value_or(1) < tasks::kBrokenAgreement);
  }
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
  tasks::check_min_agreement(chosen.min_agreement);
  std::optional<StagedOutput> page;
  if (!chosen.html.empty()) {
    api::check_apart_from(chosen.html, {a, b, data, chosen.judging.classes});
    page.emplace(chosen.html, StagedOutput::Kind::file, chosen.force);
  }

  CompareReport report{.a = name_of(a),
                       .b = name_of(b),
                       .min_snr = chosen.min_snr,
                       .min_agreement = chosen.min_agreement};
  if (report.a == report.b) {
    report.a = a;
    report.b = b;
  }
  fill(chosen, report);
  if (chosen.min_snr) {
    const OutputComparison* worst = worst_output(report);
    if (worst == nullptr) fail(ErrorCode::bad_argument, "no output has an SNR: all are labels");
    report.passed &= snr_of(*worst) >= *chosen.min_snr && lack_of_evidence(report).empty();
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
