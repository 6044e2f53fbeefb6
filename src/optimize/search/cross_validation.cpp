#include "optimize/search/cross_validation.h"

#include "analysis/accuracy.h"
#include "analysis/verdict.h"
#include "optimize/search/harm_search.h"
#include "tasks/task_comparer.h"

namespace russet::optimize {
namespace {

/// The trial has seen fewer samples than the result will, so it is seldom better by this much.
constexpr double kTrialMargin = 2;

void merge_into(analysis::Statistics& all, const analysis::Statistics& more) {
  for (const auto& [label, values] : more) {
    for (const auto& [value, seen] : values) {
      const auto [entry, is_new] = all[label].try_emplace(value, seen);
      if (!is_new) entry->second.merge(seen);
    }
  }
}

}  // namespace

void validate(const CrossValidation& job, SampleSplitter& samples, Recipe& recipe,
              Evidence& evidence, Hessians& hessians, QuantizeReport& report) {
  const runtime::SessionOptions& session = job.pass.model;
  const ProgressCallback& progress = job.pass.progress;
  const bool has_held_out = !samples.to_check().empty();
  std::vector<analysis::Reference> held_out;
  const auto try_on_held_out = [&](const Evidence& before) {
    const Rewritten trial = run_passes(job.model, recipe, before, *session.backend, progress);
    return tasks::measure_closeness({job.original, job.judging}, trial.model, session, held_out,
                                    progress);
  };

  if (recipe.spares_harmful_layers) {
    choose_open_results(job.model, evidence, samples.to_choose(), session, progress, recipe);
  }
  tasks::Closeness reached;
  if (has_held_out && (job.is_reported || recipe.spares_harmful_layers)) {
    held_out = analysis::run_references(job.original, session, samples.to_check(), progress);
    reached = try_on_held_out(evidence);
  }
  const bool may_need_floats =
      recipe.spares_harmful_layers &&
      analysis::lowest_snr(reached.outputs).value_or(0) < kUsableSnr + kTrialMargin;
  // Such a recipe has no Hessians, which the held-out samples would change.
  const Evidence before = may_need_floats ? evidence : Evidence();

  if (has_held_out) {
    samples.pass_held_out();
    const analysis::Calibration rest = gather(job.model, recipe, job.pass, &samples, {}, hessians);
    merge_into(evidence.statistics, rest.statistics);
    report.samples += rest.samples;
  }
  if (may_need_floats) {
    samples.fill();
    const bool is_changed =
        spare_harmful_layers(job.model, evidence, samples.to_choose(), session, progress, recipe);
    if (is_changed && has_held_out && job.is_reported) reached = try_on_held_out(before);
  }
  if (!job.is_reported) return;
  report.samples_held_out = std::ssize(held_out);
  report.held_out = std::move(reached.outputs);
  report.task = std::move(reached.task);
}

}  // namespace russet::optimize
