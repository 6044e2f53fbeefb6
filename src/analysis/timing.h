#pragma once

#include "runtime/session.h"
#include "russet/bench.h"

namespace russet::analysis {

/// Runs a session again and again on the same inputs, and fills in the report's times of runs and
/// of ops.
void time_runs(const runtime::Session& session, Features inputs, const BenchOptions& options,
               BenchReport& report);

}  // namespace russet::analysis
