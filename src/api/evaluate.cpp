#include "russet/evaluate.h"

#include "api/backends.h"
#include "base/heartbeat.h"
#include "base/stopwatch.h"
#include "tasks/likelihood.h"

namespace russet {

EvaluateReport evaluate(const std::string& model, const Text& text,
                        const EvaluateOptions& options) {
  EvaluateOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  const language::Parts parts(model, chosen.progress);
  const language::Model loaded(parts, api::open_backend_and_cache(chosen.model));
  const language::Windows windows(text, parts.layout, {&loaded});
  EvaluateReport report = tasks::measure_perplexity(loaded, windows, chosen.progress);
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace russet
