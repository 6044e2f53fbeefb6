#include "russet/quantize.h"

#include "analysis/accuracy.h"
#include "api/backends.h"
#include "api/checked_output.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "base/stopwatch.h"
#include "formats/model_file.h"
#include "optimize/recipe/account.h"
#include "optimize/recipe/resolve.h"
#include "optimize/search/accuracy_target.h"
#include "russet/internal/calibration.h"

namespace russet {
namespace {

constexpr int64_t kSamplesToCheck = 4;

/// Fills `folder`, unless a target is missed, and most of `report`. Returns what to check the
/// result against; the original model is no longer in memory by then.
std::vector<analysis::Reference> write_quantized(const std::string& path, SampleSource* samples,
                                                 const std::string& folder,
                                                 const QuantizeOptions& options,
                                                 const optimize::AccuracyTarget& target,
                                                 const runtime::SessionOptions& session,
                                                 QuantizeReport& report) {
  const ir::Model model = api::read_program(path, options.function, "quantize", options.progress);
  const optimize::Recipe recipe = optimize::resolve(options, model, samples != nullptr);

  analysis::CalibrationOptions pass = optimize::calibration_for(recipe, session, options.progress);
  std::optional<optimize::SampleSplitter> splitter;
  if (target.is_set()) {
    samples = &splitter.emplace(*samples, target.min_snr.has_value());
    pass.limit = optimize::SampleSplitter::kSamplesInSet + 1;
  } else {
    pass.limit = pass.references = options.check ? kSamplesToCheck : 0;
  }
  optimize::Hessians hessians = at_place(
      {.file = path}, [&] { return optimize::Hessians(model, recipe, session.backend->pool()); });
  analysis::Calibration calibration =
      optimize::gather(model, recipe, pass, samples, options.stats, hessians);

  optimize::Evidence evidence{std::move(calibration.statistics), &hessians};
  optimize::Rewritten result =
      splitter ? optimize::meet_target(model, recipe, evidence, target, *splitter, session,
                                       options.progress, report)
               : optimize::run_passes(model, recipe, std::move(evidence), *session.backend,
                                      options.progress);
  report.bytes_before = size_on_disk(path);
  report.minimum_os_before = ir::minimum_os(model.specification_version);
  report.minimum_os_after = ir::minimum_os(result.model.specification_version);
  report.samples = calibration.samples;
  report.ops = optimize::quantize_outcomes(result.outcomes);
  report.not_done = optimize::unmet_requests(recipe, result.outcomes);
  report.int8_share = result.int8_share;
  if (report.target) optimize::explain_float_ops(*report.target, report.ops);
  if (report.target && !report.target->met) return {};

  result.equalized = {};
  result.outcomes = optimize::Outcomes();
  write_checked_package(std::move(result.model), folder, options.progress);
  report.bytes_after = size_on_disk(folder);
  return std::move(calibration.references);
}

}  // namespace

QuantizeReport quantize(const std::string& model, SampleSource* samples, const std::string& output,
                        const QuantizeOptions& options) {
  QuantizeOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  const optimize::AccuracyTarget target = optimize::target_of(chosen, output, samples != nullptr);
  const runtime::SessionOptions session = api::open_backend({chosen.threads, chosen.function});
  check_package_output(output, model, samples);
  api::check_apart_from(output, {chosen.config});
  api::check_apart_from(output, chosen.stats);
  StagedOutput staged(output, StagedOutput::Kind::folder, chosen.force);

  QuantizeReport report;
  const std::vector<analysis::Reference> references =
      write_quantized(model, samples, staged.path(), chosen, target, session, report);
  if (!references.empty()) {
    ir::Model written = formats::read_model(staged.path());
    written.path = output;
    report.samples_checked = std::ssize(references);
    report.outputs = analysis::measure_accuracy(written, session, references, chosen.progress);
  }
  report_progress(chosen.progress, {.stage = "saving"});
  if (!report.target || report.target->met) staged.publish();
  report.seconds = stopwatch.seconds();
  return report;
}

std::string obstacle_to_saved_statistics(const std::string& model, const QuantizeOptions& options) {
  const optimize::Recipe recipe = optimize::resolve(
      options, api::read_program(model, options.function, "quantize", options.progress), true);
  if (recipe.has(optimize::Step::gptq)) return "GPTQ runs every sample in this process";
  return recipe.has(optimize::Step::activations) ? "" : "activations stay in float";
}

}  // namespace russet
