#include "russet/quantize.h"

#include "analysis/accuracy.h"
#include "api/backends.h"
#include "api/checked_output.h"
#include "api/conclusion.h"
#include "api/inputs.h"
#include "api/interface_ranges.h"
#include "api/network_upgrade.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/paths.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "base/stopwatch.h"
#include "ir/stages.h"
#include "optimize/recipe/account.h"
#include "optimize/recipe/resolve.h"
#include "optimize/search/accuracy_target.h"
#include "optimize/search/cross_validation.h"
#include "russet/internal/calibration.h"
#include "russet/internal/text.h"
#include "tasks/task_comparer.h"

namespace russet {
namespace {

using analysis::SampleScreen;
using optimize::SampleSplitter;
using optimize::Step;

constexpr size_t kSamplesToCheck = 4;

/// One call of quantize().
class Quantization {
 public:
  Quantization(const std::string& path, SampleSource* samples, const std::string& output,
               const QuantizeOptions& options)
      : path_(path),
        output_(output),
        options_(options),
        heartbeat_(options_.progress),
        target_(optimize::target_of(options_, output, samples != nullptr)),
        session_(api::open_backend(
            {.threads = options.threads, .function = options.function, .device = options.device})) {
    check_package_output(output, path, samples);
    api::check_apart_from(output, {options.config});
    api::check_apart_from(output, options.stats);
    require_argument(
        !options.int8_io || (samples != nullptr && options.stats.empty() && !target_.is_set() &&
                             options.activations != ActivationFormat::none),
        "int8 inputs and outputs need samples and int8 activations, and go with neither saved "
        "statistics nor a target");
    if (samples == nullptr) return;
    // A named method is defined over all the samples.
    const bool is_named = options.method != RangeMethod::automatic;
    screen_.emplace(*samples, is_named ? SampleScreen::Wild::keep : SampleScreen::Wild::leave_out);
  }

  QuantizeReport run() && {
    StagedOutput staged(output_, StagedOutput::Kind::folder, options_.force);
    write(staged.path());
    if (!references_.empty()) check_written(staged.path());
    conclude();
    report_progress(options_.progress, {.stage = "saving"});
    if (!report_.target || report_.target->met) staged.publish();
    report_.seconds = stopwatch_.seconds();
    return std::move(report_);
  }

 private:
  /// Fills `folder`, unless a target is missed. The original is no longer in memory afterwards.
  void write(const std::string& folder) {
    const ir::Model original =
        api::read_program(path_, options_.function, "quantize", options_.progress);
    require_valid_when_written(original);
    description_ = original.description;
    recipe_ = optimize::resolve(options_, original, screen_.has_value());
    optimize::Rewritten result = rewrite(original, upgraded(original));

    report_.bytes_before = size_on_disk(path_);
    report_.minimum_os_before = ir::minimum_os(original.specification_version);
    report_.minimum_os_after = ir::minimum_os(result.model.specification_version);
    report_.ops = optimize::quantize_outcomes(result.outcomes);
    report_.not_done = optimize::unmet_requests(recipe_, result.outcomes);
    report_.int8_share = result.int8_share.whole;
    report_.zero_points = result.zero_points;
    report_.added_muls = result.added_muls;
    if (report_.target) optimize::explain_float_ops(*report_.target, report_.ops);
    if (report_.target && !report_.target->met) return;

    result.equalized = {};
    result.outcomes = optimize::Outcomes();
    write_checked_package(std::move(result.model), folder, options_.progress);
    report_.bytes_after = size_on_disk(folder);
  }

  ir::Model upgraded(const ir::Model& original) {
    std::vector<Sample> first;
    if (screen_) {
      screen_->prepare(
          ir::with_states_of_stages(original, description_.interface_of(options_.function)));
      // Saved statistics are of the model as it was read.
      if (options_.stats.empty()) first = screen_->first();
    }
    return api::upgrade_networks(original, first, session_, options_.progress, report_.cautions);
  }

  optimize::Rewritten rewrite(const ir::Model& original, const ir::Model& model) {
    optimize::Hessians hessians = at_place(
        {.file = path_}, [&] { return optimize::Hessians(model, recipe_, *session_.backend); });
    const bool calibrates =
        options_.stats.empty() && (recipe_.has(Step::activations) || !hessians.is_empty());
    saw_samples_ = calibrates || !options_.stats.empty();
    std::optional<SampleSplitter> splitter;
    if (screen_) splitter.emplace(*screen_, holding(calibrates));

    analysis::CalibrationOptions pass =
        optimize::calibration_for(recipe_, session_, options_.progress);
    pass.limit = target_.is_set() ? SampleSplitter::kSamplesInSet + 1
                                  : (options_.check ? kSamplesToCheck : 0);
    if (options_.int8_io) at_place({.file = path_}, [&] { api::watch_interface(model, pass); });
    analysis::Calibration calibration = optimize::gather(
        model, recipe_, pass, splitter ? &*splitter : nullptr, options_.stats, hessians);
    report_.samples = calibration.samples;
    optimize::Evidence evidence{std::move(calibration.statistics), &hessians};

    if (target_.is_set()) {
      if (target_.min_snr && screen_->are_all_alike()) {
        fail(ErrorCode::bad_data, "a least SNR cannot be checked on samples that are all alike");
      }
      saw_samples_ = saw_samples_ && splitter->to_check().empty();
      return optimize::meet_target(model, recipe_, evidence, target_, *splitter, session_,
                                   options_.progress, report_);
    }
    if (splitter) {
      const optimize::CrossValidation validation{original, model, pass, options_.check,
                                                 options_.judging};
      optimize::validate(validation, *splitter, recipe_, evidence, hessians, report_);
      // That trial had floats at both ends, so it says too little.
      if (options_.int8_io) report_.held_out.clear();
      if (options_.check) keep_references(original, *splitter);
    }
    std::map<std::string, optimize::Int8Encoding> ends;
    if (options_.int8_io) ends = api::interface_encodings(model, evidence.statistics);
    optimize::Rewritten result = optimize::run_passes(model, recipe_, std::move(evidence),
                                                      *session_.backend, options_.progress);
    if (options_.int8_io) optimize::make_interface_int8(result.model, ends);
    return result;
  }

  SampleSplitter::Holding holding(bool calibrates) const {
    using enum SampleSplitter::Holding;
    if (target_.is_set()) return target_.is_checked_on_samples() ? half : none;
    return calibrates ? for_a_while : none;
  }

  void keep_references(const ir::Model& original, SampleSplitter& samples) {
    // With nothing held out, these are all that the verdict has.
    const bool needs_more = report_.held_out.empty();
    if (needs_more) samples.fill();
    std::span<const Sample> first = samples.to_choose();
    if (!needs_more) first = first.first(kSamplesToCheck);
    references_ = analysis::run_references(original, session_, first, options_.progress);
  }

  void check_written(const std::string& folder) {
    ir::Model written = read_back(folder, description_);
    written.path = output_;
    optimize::restore_float_interface(written, description_);
    report_.samples_checked = std::ssize(references_);
    // It has the original's interface and metadata, which tell the task.
    tasks::Closeness reached = tasks::measure_closeness({written, options_.judging}, written,
                                                        session_, references_, options_.progress);
    report_.outputs = std::move(reached.outputs);
    task_checked_ = std::move(reached.task);
  }

  void conclude() {
    if (report_.target) task_checked_ = report_.task;
    api::Findings findings{
        tasks::judge(report_.outputs, task_checked_),
        format_count(report_.samples_checked, saw_samples_ ? "sample" : "held-out sample"),
        {},
        screen_ ? &*screen_ : nullptr,
        recipe_.has(Step::weights)};
    // The few samples checked are enough to show ruin by their SNR, and too few for a task's
    // figures.
    const bool is_ruined = findings.judgement.verdict == Verdict::broken &&
                           analysis::judge(report_.outputs).verdict == Verdict::broken;
    if (!report_.held_out.empty() && !is_ruined) {
      findings.judgement = tasks::judge(report_.held_out, report_.task);
      findings.measured_on = format_count(report_.samples_held_out, "held-out sample");
    } else {
      report_.task = task_checked_;
    }
    findings.remedy = remedy();
    api::conclude(report_, std::move(findings));
  }

  std::string remedy() const {
    if (!recipe_.has(Step::activations)) return "more bits, or smaller blocks";
    if (options_.method != RangeMethod::automatic) return "the method auto";
    const Task task = report_.task ? report_.task->task : Task::none;
    if (task == Task::detection || task == Task::segmentation)
      return "--min-agreement 0.95, which leaves the worst ops in float";
    return "--min-snr 30, which leaves the worst ops in float";
  }

  const Stopwatch stopwatch_;
  const std::string& path_;
  const std::string& output_;
  QuantizeOptions options_;
  const Heartbeat heartbeat_;
  const optimize::AccuracyTarget target_;
  const runtime::SessionOptions session_;
  std::optional<SampleScreen> screen_;

  Description description_;
  optimize::Recipe recipe_;
  /// What to check the written model against, and whether calibration may have seen those.
  std::vector<analysis::Reference> references_;
  bool saw_samples_ = false;
  std::optional<TaskComparison> task_checked_;
  QuantizeReport report_;
};

}  // namespace

QuantizeReport quantize(const std::string& model, SampleSource* samples, const std::string& output,
                        const QuantizeOptions& options) {
  return Quantization(model, samples, output, options).run();
}

std::string obstacle_to_saved_statistics(const std::string& model, const QuantizeOptions& options) {
  const ir::Model loaded = api::read_program(model, options.function, "quantize", options.progress);
  const optimize::Recipe recipe = optimize::resolve(options, loaded, true);
  if (options.int8_io) return "int8 inputs and outputs need the samples in this process";
  if (recipe.has(Step::gptq)) return "GPTQ runs every sample in this process";
  return recipe.has(Step::activations) ? "" : "activations stay in float";
}

}  // namespace russet
