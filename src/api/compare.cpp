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
#include "russet/internal/reports.h"

namespace russet {
namespace {

void measure(const std::string& path_a, const std::string& path_b, SampleSource& samples,
             const CompareOptions& options, CompareReport& report) {
  const ir::Model a = formats::read_model(path_a, options.model.function, options.progress);
  const ir::Model b = formats::read_model(path_b, options.model.function, options.progress);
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
}

}  // namespace

CompareReport compare(const std::string& a, const std::string& b, SampleSource& samples,
                      const CompareOptions& options) {
  CompareOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  if (chosen.min_snr && !std::isfinite(*chosen.min_snr)) {
    fail(ErrorCode::bad_argument, "the minimum SNR must be finite, not {}", *chosen.min_snr);
  }
  std::optional<StagedOutput> page;
  if (!chosen.html.empty()) {
    api::check_apart_from(chosen.html, {a, b, samples.path()});
    page.emplace(chosen.html, StagedOutput::Kind::file, chosen.force);
  }

  CompareReport report{.a = name_of(a), .b = name_of(b), .min_snr = chosen.min_snr};
  if (report.a == report.b) {
    report.a = a;
    report.b = b;
  }
  measure(a, b, samples, chosen, report);
  report.bytes_a = size_on_disk(a);
  report.bytes_b = size_on_disk(b);
  if (chosen.min_snr) {
    const OutputComparison* worst = worst_output(report);
    if (worst == nullptr) fail(ErrorCode::bad_argument, "no output has an SNR: all are labels");
    report.passed = snr_of(*worst) >= *chosen.min_snr;
  }

  if (page) {
    write_file(page->path(), to_html(report));
    page->publish();
  }
  return report;
}

}  // namespace russet
