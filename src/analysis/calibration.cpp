#include "analysis/calibration.h"

#include <atomic>
#include <exception>
#include <utility>

#include "base/fail.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "ir/stages.h"

namespace russet::analysis {

Sample owning_copy(Sample sample) {
  for (auto& [name, feature] : sample.inputs) {
    auto* image = std::get_if<Image>(&feature);
    Tensor* tensor = image != nullptr ? &image->pixels : std::get_if<Tensor>(&feature);
    if (tensor != nullptr) *tensor = Tensor::copy_of(tensor->view());
  }
  return sample;
}

namespace {

constexpr int64_t kSamplesForEachThread = 4;
/// Samples that take one thread longer would need much memory side by side, and be slow to cancel.
constexpr double kMostSecondsApart = 1;

/// Shows each value to one observer, and to a second if there is one.
class BothObservers : public runtime::Observer {
 public:
  BothObservers(runtime::Observer& first, runtime::Observer* second)
      : first_(first), second_(second) {}

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    first_.observe(function, value, tensor);
    if (second_ != nullptr) second_->observe(function, value, tensor);
  }
  /// The second has asked for sums that stay on the device, if for anything.
  void observe_summary(const ir::Function& function, ir::ValueId value,
                       const backend::Summary& summary) override {
    first_.observe_summary(function, value, summary);
  }

 private:
  runtime::Observer& first_;
  runtime::Observer* second_;
};

/// Gives each thread whole samples, so that all of them count. Errors are those of the first sample
/// that fails, whatever the timing.
void run_side_by_side(const SampleRunner& runner, std::span<const Sample> samples,
                      runtime::Observer& observer, ThreadPool& pool,
                      const ProgressCallback& callback, const Progress& progress) {
  std::vector<std::exception_ptr> errors(samples.size());
  std::exception_ptr stop;
  std::atomic<bool> is_stopped = false;
  // Only the caller's thread may report.
  const ProgressCallback of_caller = [&](const Progress&) {
    try {
      report_progress(callback, progress);
    } catch (...) {
      stop = std::current_exception();
      is_stopped = true;
    }
    return !is_stopped;
  };
  const ProgressCallback of_others = [&](const Progress&) { return !is_stopped; };
  pool.run(std::ssize(samples), [&](int64_t i, int worker) {
    if (is_stopped) return;
    try {
      runner.run_apart(samples[i], observer, worker == 0 ? of_caller : of_others);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  });
  if (stop) std::rethrow_exception(stop);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

Calibration calibrate(const ir::Model& model, SampleSource& samples,
                      const CalibrationOptions& options) {
  samples.prepare(
      ir::with_states_of_stages(model, model.description.interface_of(options.model.function)));
  std::optional<int64_t> total = samples.size();
  if (total) total = std::min(*total, options.limit);

  Calibration result;
  StatisticsObserver statistics(model, result.statistics, options.detail);
  BothObservers observer(statistics, options.observer);
  runtime::SessionOptions session = options.model;
  session.summarize = [&](const ir::Function& function, ir::ValueId value) {
    backend::SummaryRequest request = statistics.summary_of(function, value);
    const bool is_enough = options.observer == nullptr ||
                           options.observer->can_do_with_summary(function, value, request);
    return is_enough ? std::optional(request) : std::nullopt;
  };
  SampleRunner runner(model, session, options.watch);
  ThreadPool& pool = options.model.backend->pool();
  // The choice changes no result.
  bool is_worth_spreading = false;
  std::vector<Sample> waiting;
  const auto run_waiting = [&] {
    const std::vector<Sample> batch = std::exchange(waiting, {});
    run_side_by_side(runner, batch, observer, pool, options.progress,
                     {"calibrating", result.samples - std::ssize(batch), total});
  };
  for (; result.samples < options.limit; ++result.samples) {
    if (std::ssize(waiting) == kSamplesForEachThread * pool.size()) run_waiting();
    std::optional<Sample> sample = samples.next();
    if (!sample) break;
    if (is_worth_spreading && runner.can_run_apart(*sample)) {
      waiting.push_back(owning_copy(std::move(*sample)));
      continue;
    }
    const Stopwatch stopwatch;
    runner.run(*sample, &observer, options.progress, {"calibrating", result.samples, total});
    const double seconds = stopwatch.seconds();
    is_worth_spreading =
        pool.size() > 1 && options.observer == nullptr && seconds * pool.size() < kMostSecondsApart;
  }
  run_waiting();
  if (result.samples == 0) fail(ErrorCode::bad_data, "there are no samples to calibrate on");
  return result;
}

}  // namespace russet::analysis
