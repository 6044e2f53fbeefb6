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
constexpr int64_t kFewestRuns = 5;

OpTime label_of(const backend::StepTime& step) {
  using enum backend::StepTime::Site;
  OpTime label{.type = "(copy)", .on_gpu = step.site == device};
  if (step.op == nullptr) return label;
  label.name = step.op->name;
  label.type = step.converts ? "(layout)" : step.op->type;
  if (step.site > device) label.type = step.site == to_device ? "(to device)" : "(to host)";
  return label;
}

/// By nearest rank.
double percentile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<size_t>(std::ceil(share * static_cast<double>(sorted.size()))) - 1];
}

}  // namespace

int64_t repeat_runs(const BenchOptions& options, int64_t fewest, FunctionRef<void()> run) {
  const int runs = options.runs;
  const Stopwatch stopwatch;
  int64_t done = 0;
  for (; runs > 0 ? done < runs : done < fewest || stopwatch.seconds() < kDefaultSeconds; ++done) {
    report_progress(options.progress,
                    {"timing", done, runs > 0 ? std::optional<int64_t>(runs) : std::nullopt});
    run();
  }
  return done;
}

void report_latency(std::vector<double>& seconds, BenchReport& report) {
  std::sort(seconds.begin(), seconds.end());
  report.min_seconds = seconds.front();
  report.p50_seconds = percentile(seconds, 0.5);
  report.p90_seconds = percentile(seconds, 0.9);
  report.p99_seconds = percentile(seconds, 0.99);
}

std::vector<OpTime> profile_ops(int64_t runs, FunctionRef<void(const backend::Profiler&)> work) {
  std::map<std::tuple<const ir::Operation*, bool, backend::StepTime::Site>, size_t> positions;
  std::vector<OpTime> ops;
  work([&](const backend::StepTime& step) {
    const auto [entry, added] =
        positions.try_emplace({step.op, step.converts, step.site}, ops.size());
    if (added) ops.push_back(label_of(step));
    ops[entry->second].seconds += step.seconds;
    ops[entry->second].flops += step.flops;
  });
  for (OpTime& op : ops) {
    op.seconds /= static_cast<double>(runs);
    op.flops /= runs;
  }
  std::stable_sort(ops.begin(), ops.end(),
                   [](const OpTime& a, const OpTime& b) { return a.seconds > b.seconds; });
  return ops;
}

void time_runs(const runtime::Session& session, const Features& inputs, const BenchOptions& options,
               BenchReport& report) {
  // Each run leaves a stateful model's state for the next.
  runtime::States states = session.make_states();
  const auto time_once = [&](const backend::Profiler* profiler) {
    const Stopwatch stopwatch;
    session.run(inputs, {.states = &states, .progress = &options.progress, .profiler = profiler});
    return stopwatch.seconds();
  };
  report.first_run_seconds = time_once(nullptr);
  std::vector<double> times;
  report.runs = repeat_runs(options, kFewestRuns, [&] { times.push_back(time_once(nullptr)); });
  report_latency(times, report);
  if (!options.profile) return;
  report.ops = profile_ops(report.runs, [&](const backend::Profiler& profiler) {
    for (int64_t run = 0; run < report.runs; ++run) {
      report_progress(options.progress, {"profiling", run, report.runs});
      time_once(&profiler);
    }
  });
}

}  // namespace russet::analysis
