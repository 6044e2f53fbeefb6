#include "russet/bench.h"

#include "analysis/timing.h"
#include "api/backends.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "data/made_up.h"
#include "formats/model_file.h"
#include "runtime/session.h"

namespace russet {

BenchReport bench(const std::string& model, SampleSource* samples, const BenchOptions& options) {
  BenchOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  if (chosen.runs < 0) fail(ErrorCode::bad_argument, "runs must be 0 or more, not {}", chosen.runs);
  BenchReport report;
  const Stopwatch loading;
  const ir::Model loaded = formats::read_model(model, chosen.model.function, chosen.progress);
  const runtime::Session session(loaded, api::open_backend_and_cache(chosen.model));
  report.load_seconds = loading.seconds();

  analysis::time_runs(session, data::first_or_made_up_inputs(session.interface(), samples), chosen,
                      report);
  report.peak_memory_bytes = peak_memory_bytes();
  return report;
}

}  // namespace russet
