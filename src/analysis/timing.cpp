#include "analysis/timing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/report_progress.h"
#include "base/stopwatch.h"

namespace russet::analysis {
namespace {

constexpr double kDefaultSeconds = 2;
constexpr size_t kFewestRuns = 5;

/// Runs one sample again and again. Each run leaves a stateful model's state for the next.
class Runner {
 public:
  Runner(const runtime::Session& session, Features inputs, const ProgressCallback& progress)
      : session_(session),
        inputs_(std::move(inputs)),
        states_(session.make_states()),
        progress_(progress) {}

  double time_once(const backend::Profiler* profiler = nullptr) {
    const Stopwatch stopwatch;
    session_.run(inputs_, {.states = &states_, .progress = &progress_, .profiler = profiler});
    return stopwatch.seconds();
  }

  /// Sorted.
  std::vector<double> time_runs(int runs) {
    std::vector<double> times;
    const Stopwatch stopwatch;
    while (runs > 0 ? std::ssize(times) < runs
                    : times.size() < kFewestRuns || stopwatch.seconds() < kDefaultSeconds) {
      report_progress(progress_, {"timing", std::ssize(times),
                                  runs > 0 ? std::optional<int64_t>(runs) : std::nullopt});
      times.push_back(time_once());
    }
    std::sort(times.begin(), times.end());
    return times;
  }

  std::vector<OpTime> profile(int64_t runs) {
    std::map<std::tuple<const ir::Operation*, bool>, size_t> positions;
    std::vector<OpTime> ops;
    const backend::Profiler profiler = [&](const backend::StepTime& step) {
      const auto [entry, added] = positions.try_emplace({step.op, step.converts}, ops.size());
      if (added) ops.push_back(label(step));
      ops[entry->second].seconds += step.seconds;
      ops[entry->second].flops += step.flops;
    };
    for (int64_t run = 0; run < runs; ++run) {
      report_progress(progress_, {"profiling", run, runs});
      time_once(&profiler);
    }
    for (OpTime& op : ops) {
      op.seconds /= static_cast<double>(runs);
      op.flops /= runs;
    }
    std::stable_sort(ops.begin(), ops.end(),
                     [](const OpTime& a, const OpTime& b) { return a.seconds > b.seconds; });
    return ops;
  }

 private:
  static OpTime label(const backend::StepTime& step) {
    if (step.op == nullptr) return {.type = "(copy)"};
    return {step.op->name, step.converts ? "(layout)" : step.op->type};
  }

  const runtime::Session& session_;
  const Features inputs_;
  runtime::States states_;
  const ProgressCallback& progress_;
};

/// By nearest rank.
double percentile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<size_t>(std::ceil(share * static_cast<double>(sorted.size()))) - 1];
}

}  // namespace

void time_runs(const runtime::Session& session, Features inputs, const BenchOptions& options,
               BenchReport& report) {
  Runner runner(session, std::move(inputs), options.progress);
  report.first_run_seconds = runner.time_once();
  const std::vector<double> times = runner.time_runs(options.runs);
  report.runs = std::ssize(times);
  report.min_seconds = times.front();
  report.p50_seconds = percentile(times, 0.5);
  report.p90_seconds = percentile(times, 0.9);
  report.p99_seconds = percentile(times, 0.99);
  if (options.profile) report.ops = runner.profile(report.runs);
}

}  // namespace russet::analysis
