#include "russet/evaluate.h"

#include "api/backends.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/stopwatch.h"
#include "tasks/evaluation.h"
#include "tasks/likelihood.h"

namespace russet {

TaskReport evaluate(const std::string& model, SampleSource& samples,
                    const EvaluateOptions& options) {
  EvaluateOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  const ir::Model loaded = api::read_to_run(model, chosen.model, chosen.progress);
  chosen.model.function = at_place({.file = model}, [&] {
    return loaded.description.interface_of(chosen.model.function).function;
  });
  TaskReport report =
      tasks::evaluate_task(loaded, api::open_backend_and_cache(chosen.model), samples, chosen);
  report.seconds = stopwatch.seconds();
  return report;
}

EvaluateReport evaluate(const std::string& model, const Text& text,
                        const EvaluateOptions& options) {
  require_argument(options.labels.empty() && options.label_values.empty(),
                   "a text is its own labels, and takes no others");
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
