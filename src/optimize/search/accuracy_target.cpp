#include "optimize/search/accuracy_target.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/accuracy.h"
#include "analysis/verdict.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "formats/package_writer.h"
#include "optimize/search/float_search.h"
#include "tasks/task_comparer.h"

namespace russet::optimize {
namespace {

using analysis::lowest_snr;
using analysis::Reference;

class Search {
 public:
  Search(const ir::Model& model, const Recipe& recipe, const Evidence& evidence,
         const AccuracyTarget& target, const runtime::SessionOptions& session,
         const ProgressCallback& progress)
      : model_(model),
        recipe_(recipe),
        evidence_(evidence),
        target_(target),
        session_(session),
        progress_(progress) {}

  Rewritten run(const SampleSplitter& samples, QuantizeReport& report) {
    const std::vector<Reference> to_choose = references(samples.to_choose());
    const std::vector<Reference> to_check = references(samples.to_check());
    TargetOutcome& outcome = report.target.emplace();
    if (target_.metric) outcome.metric_before = score_of(model_.path);

    const std::span<const Sample> few = samples.to_choose();
    const OpNames ranked = rank_by_sensitivity(
        with_float({}), few.first(std::min(few.size(), kSamplesToRank)), session_, progress_);
    const auto meets = [&](const OpNames& names, std::span<const Reference> references) {
      last_tried_ = names;
      return (!target_.is_checked_on_samples() || suffices(closeness(names, references))) &&
             (!target_.metric || *outcome.metric_before - score(names) <= target_.max_drop);
    };
    const std::optional<OpNames> found = fewest_in_float(
        ranked, [&](const OpNames& names) { return meets(names, to_choose); },
        [&](const OpNames& names) { return meets(names, to_check); });

    outcome.met = found.has_value();
    outcome.ops_in_float = found.value_or(last_tried_);
    const std::vector<Reference>& checked = to_check.empty() ? to_choose : to_check;
    report.samples_checked = std::ssize(checked);
    tasks::Closeness reached = closeness(outcome.ops_in_float, checked);
    report.outputs = std::move(reached.outputs);
    report.task = std::move(reached.task);
    outcome.snr = lowest_snr(report.outputs, &OutputAccuracy::snr);
    outcome.median_snr = lowest_snr(report.outputs, &OutputAccuracy::median_snr);
    if (target_.metric) outcome.metric_after = score(outcome.ops_in_float);
    return with_float(outcome.ops_in_float);
  }

 private:
  std::vector<Reference> references(const std::vector<Sample>& samples) const {
    return analysis::run_references(model_, session_, samples, progress_);
  }

  /// Reports the many brief stages of a trial as one.
  ProgressCallback in_trial() const {
    return [this](const Progress&) {
      return !progress_ || progress_({"trying ops in float", trials_});
    };
  }

  const Rewritten& with_float(const OpNames& names) {
    if (latest_ && latest_->first == names) return latest_->second;
    latest_.reset();
    Recipe recipe = recipe_;
    for (const std::string& name : names) recipe.keep_in_float(name);
    latest_.emplace(names, run_passes(model_, recipe, evidence_, *session_.backend, in_trial()));
    ++trials_;
    return latest_->second;
  }

  tasks::Closeness closeness(const OpNames& names, std::span<const Reference> references) {
    return tasks::measure_closeness({model_, target_.judging}, with_float(names).model, session_,
                                    references, in_trial());
  }

  bool suffices(const tasks::Closeness& closeness) const {
    return (!target_.min_snr || lowest_snr(closeness.outputs) >= target_.min_snr) &&
           (!target_.min_agreement ||
            tasks::agreement_for_gate(closeness.task) >= *target_.min_agreement);
  }

  double score_of(const std::string& package) const {
    const double score = target_.metric(package);
    if (std::isnan(score)) fail(ErrorCode::bad_argument, "the metric gave NaN");
    return score;
  }

  double score(const OpNames& names) {
    if (const auto known = scores_.find(names); known != scores_.end()) return known->second;
    const StagedOutput never_published(target_.output, StagedOutput::Kind::folder, true);
    formats::write_package(with_float(names).model, never_published.path(), in_trial());
    return scores_[names] = score_of(never_published.path());
  }

  const ir::Model& model_;
  const Recipe& recipe_;
  const Evidence& evidence_;
  const AccuracyTarget& target_;
  const runtime::SessionOptions& session_;
  const ProgressCallback& progress_;

  std::optional<std::pair<OpNames, Rewritten>> latest_;
  OpNames last_tried_;
  std::map<OpNames, double> scores_;
  int64_t trials_ = 0;
};

}  // namespace

AccuracyTarget target_of(const QuantizeOptions& options, const std::string& output,
                         bool has_samples) {
  AccuracyTarget target{options.min_snr, options.metric,        options.max_drop,
                        output,          options.min_agreement, options.judging};
  tasks::check_min_agreement(target.min_agreement);
  require_argument(std::isfinite(target.min_snr.value_or(0)) && std::isfinite(target.max_drop),
                   "an accuracy target must be a finite number");
  require_argument(has_samples || !target.is_set(), "an accuracy target needs sample data");
  return target;
}

Rewritten meet_target(const ir::Model& model, const Recipe& recipe, const Evidence& evidence,
                      const AccuracyTarget& target, const SampleSplitter& samples,
                      const runtime::SessionOptions& session, const ProgressCallback& progress,
                      QuantizeReport& report) {
  if (target.is_checked_on_samples() && samples.to_check().empty()) {
    fail(ErrorCode::bad_data,
         "a least SNR or agreement needs two samples or more, so that some can be held out to "
         "check it; for a "
         "stateful model, two sequences");
  }
  return Search(model, recipe, evidence, target, session, progress).run(samples, report);
}

void explain_float_ops(const TargetOutcome& target, std::vector<OpOutcome>& ops) {
  const std::set<std::string> names(target.ops_in_float.begin(), target.ops_in_float.end());
  for (OpOutcome& op : ops) {
    if (names.contains(op.name)) op.skipped_because = "the accuracy target needs it in float";
  }
}

}  // namespace russet::optimize
