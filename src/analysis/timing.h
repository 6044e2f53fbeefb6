#pragma once

#include <vector>

#include "runtime/session.h"
#include "russet/bench.h"

namespace russet::analysis {

/// Runs a session again and again on the same inputs, and fills in the report's times of runs and
/// of ops.
void time_runs(const runtime::Session& session, const Features& inputs, const BenchOptions& options,
               BenchReport& report);

/// Calls `run` as often as the options ask or, if they leave that open, for about two seconds and
/// at least `fewest` times. Returns how often.
int64_t repeat_runs(const BenchOptions& options, int64_t fewest, FunctionRef<void()> run);

/// Sorts `seconds`, and fills in the report's percentiles.
void report_latency(std::vector<double>& seconds, BenchReport& report);

/// The mean times of the ops in `runs` runs, all of which `work` does. The slowest comes first.
std::vector<OpTime> profile_ops(int64_t runs, FunctionRef<void(const backend::Profiler&)> work);

}  // namespace russet::analysis
