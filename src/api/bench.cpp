#include "russet/bench.h"

#include "analysis/timing.h"
#include "api/backends.h"
#include "base/fail.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "data/made_up.h"
#include "formats/model_file.h"
#include "runtime/session.h"

namespace russet {

BenchReport bench(const std::string& model, SampleSource* samples, const BenchOptions& options) {
  if (options.runs < 0)
    fail(ErrorCode::bad_argument, "runs must be 0 or more, not {}", options.runs);
  BenchReport report;
  const Stopwatch loading;
  const ir::Model loaded = formats::read_model(model, options.model.function, options.progress);
  const runtime::Session session(loaded, api::open_backend_and_cache(options.model));
  report.load_seconds = loading.seconds();

  analysis::time_runs(session, data::first_or_made_up_inputs(session.interface(), samples), options,
                      report);
  report.peak_memory_bytes = peak_memory_bytes();
  return report;
}

}  // namespace russet
