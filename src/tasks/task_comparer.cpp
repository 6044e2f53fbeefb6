#include "tasks/task_comparer.h"

#include <algorithm>

#include "analysis/calibration.h"
#include "base/fail.h"
#include "russet/internal/text.h"
#include "tasks/pictures.h"

namespace russet::tasks {
namespace {

constexpr size_t kWorstSamplesKept = 6;

std::string_view flaw_in_words(Prediction::Flaw flaw) {
  if (flaw == Prediction::Flaw::empty) return "empty";
  if (flaw == Prediction::Flaw::misshapen) return "of another shape";
  return flaw == Prediction::Flaw::constant ? "constant" : "not finite";
}

bool finds_nothing(const Prediction& prediction, Task task) {
  if (task == Task::detection) return prediction.detections.empty();
  const std::vector<int32_t>& mask = prediction.mask;
  return !mask.empty() && std::ranges::count(mask, 0) == std::ssize(mask);
}

}  // namespace

TaskComparer::TaskComparer(const ir::Model& a, const ir::Model& b, const std::string& function,
                           TaskOptions options)
    : a_(a),
      b_(b),
      interface_(a.description.interface_of(function)),
      options_(std::move(options)) {}

void TaskComparer::start(const Sample& sample, const Features& of_a, const Features& of_b) {
  is_started_ = true;
  meaning_ = recognise(a_, interface_, sample, of_a, options_);
  if (!meaning_) return;
  std::vector<std::string> names = meaning_->classes.names();
  const std::vector<std::string> own = class_names_of(a_, of_a);
  const std::vector<std::string> other = class_names_of(b_, of_b);
  if (own.size() == names.size() && own.size() == other.size() && own != other) {
    const Classes known(own, 0);
    for (const std::string& name : other) {
      const std::optional<int64_t> label = known.find(name);
      const bool is_known = label && known.name_of(*label) == name;
      numbers_.push_back(static_cast<int32_t>(is_known ? *label : std::ssize(names)));
      if (!is_known) names.push_back(name);
    }
  }
  const int64_t count = std::max<int64_t>(meaning_->classes.count(), std::ssize(names));
  classes_ = Classes(std::move(names), count);
  agreement_ = make_agreement(meaning_->task, classes_);
}

void TaskComparer::renumber(Prediction& b) const {
  if (numbers_.empty()) return;
  const auto number = [&](int64_t label) {
    return label < std::ssize(numbers_) ? numbers_[label] : label;
  };
  for (Detection& detection : b.detections) detection.label = number(detection.label);
  for (int32_t& label : b.mask) label = static_cast<int32_t>(number(label));
  if (b.values.size() != numbers_.size()) return;
  std::vector<double> scores(classes_.count(), std::ranges::min(b.values));
  for (size_t i = 0; i < numbers_.size(); ++i) scores[numbers_[i]] = b.values[i];
  b.values = std::move(scores);
}

void TaskComparer::note(const std::string& what, const Sample& sample) {
  Tally& tally = notes_[what];
  if (tally.count++ == 0) tally.first = sample.name;
}

void TaskComparer::add(const Sample& sample, const analysis::OutputsByFunction& of_a,
                       const analysis::OutputsByFunction& of_b) {
  const std::string& function = interface_.function;
  if (!of_a.contains(function)) return;
  if (!is_started_) start(sample, of_a.at(function), of_b.at(function));
  if (!meaning_) return;
  at_place({.file = sample.name}, [&] {
    Prediction a = meaning_->read(sample, of_a.at(function));
    if (a.flaw != Prediction::Flaw::none) {
      return note(fmt::format("the reference's output is {}", flaw_in_words(a.flaw)), sample);
    }
    Prediction b = meaning_->read(sample, of_b.at(function));
    renumber(b);
    if (b.flaw != Prediction::Flaw::none)
      note(fmt::format("B's output is {}", flaw_in_words(b.flaw)), sample);
    // What B finds there still counts against it.
    finds_nothing(a, meaning_->task) ? note("the reference finds nothing", sample)
                                     : void(++judged_);
    if (!only_values_) only_values_ = a.values;
    varies_ |= a.values.empty() || a.values != *only_values_;

    Agreement::Harm harm = agreement_->add(a, b);
    const auto place =
        std::ranges::find_if(worst_, [&](const Bad& bad) { return bad.harm.amount < harm.amount; });
    if (harm.amount <= 0 || static_cast<size_t>(place - worst_.begin()) == kWorstSamplesKept)
      return;
    worst_.insert(place,
                  {std::move(harm), analysis::owning_copy(sample), std::move(a), std::move(b)});
    if (worst_.size() > kWorstSamplesKept) worst_.pop_back();
  });
}

std::optional<TaskComparison> TaskComparer::result(bool with_pictures) const {
  if (!meaning_) return std::nullopt;
  TaskComparison result{
      .task = meaning_->task, .recognised = meaning_->describe(), .samples_judged = judged_};
  for (const auto& [what, tally] : notes_) {
    result.notes.push_back(
        fmt::format("{} on {}, first {}", what, format_count(tally.count, "sample"), tally.first));
    if (judged_ == 0 && !what.starts_with("B"))
      result.summary += (result.summary.empty() ? "" : ", or ") + what;
  }
  if (judged_ > 1 && !varies_) {
    result.summary = "the reference gives the same output for every sample";
  } else if (judged_ > 0) {
    agreement_->finish(result);
  }
  if (!result.agreement) result.summary = "there is no evidence, since " + result.summary;

  Meaning of_both = *meaning_;
  of_both.classes = classes_;
  for (const Bad& bad : worst_) {
    WorstSample& worst = result.worst.emplace_back(WorstSample{bad.sample.name, bad.harm.words});
    if (!with_pictures) continue;
    worst.b = small_answer(bad.sample, bad.b, of_both, worst);
    worst.a = small_answer(bad.sample, bad.a, of_both, worst);
  }
  return result;
}

Closeness measure_closeness(const Original& original, const ir::Model& model,
                            const runtime::SessionOptions& session,
                            std::span<const analysis::Reference> references,
                            const ProgressCallback& progress) {
  TaskComparer comparer(original.model, model, session.function, original.options);
  Closeness closeness{analysis::measure_accuracy(
      model, session, references, progress,
      [&](const analysis::Reference& reference, const analysis::OutputsByFunction& actual) {
        comparer.add(reference.sample, reference.outputs, actual);
      })};
  closeness.task = comparer.result(false);
  return closeness;
}

void check_min_agreement(std::optional<double> least) {
  require_argument(!least || (*least >= 0 && *least <= 1),
                   "the minimum agreement must be from 0 to 1, not {}", least.value_or(0));
}

void refuse_gate_without_task() {
  fail(
      ErrorCode::bad_argument,
      "a minimum agreement needs a text or a task, and no task is recognised; name it with --task");
}

double agreement_for_gate(const std::optional<TaskComparison>& task) {
  if (!task) refuse_gate_without_task();
  if (!task->agreement)
    fail(ErrorCode::bad_data, "a minimum agreement cannot be checked: {}", task->summary);
  return *task->agreement;
}

analysis::Judgement judge(std::span<const OutputAccuracy> outputs,
                          const std::optional<TaskComparison>& task) {
  analysis::Judgement by_snr = analysis::judge(outputs);
  if (!task) return by_snr;
  // Near ties flip labels and neighbours even in a sound model, and there are few samples.
  const bool is_ranked = task->task == Task::classification || task->task == Task::embedding;
  analysis::Judgement by_task{Verdict::doubtful, task->summary};
  if (task->agreement >= (is_ranked ? 0.8 : 0.9)) by_task.verdict = Verdict::good;
  if (task->agreement.value_or(1) < kBrokenAgreement) by_task.verdict = Verdict::broken;
  // Most of what a detector or a segmenter gives is thrown away, so its SNR says little.
  const bool stands_alone =
      task->agreement && (task->task == Task::detection || task->task == Task::segmentation);
  return stands_alone || by_task.verdict > by_snr.verdict ? by_task : by_snr;
}

}  // namespace russet::tasks
