#include "russet/bench.h"

#include "analysis/timing.h"
#include "api/backends.h"
#include "api/inputs.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/platform.h"
#include "base/stopwatch.h"
#include "data/made_up.h"
#include "runtime/session.h"
#include "tasks/generation_speed.h"

namespace russet {

namespace {

/// Nothing unless a lone model has states, and shows by itself that it is a language model.
std::unique_ptr<language::Model> try_as_decoder(const language::Parts& parts,
                                                const runtime::SessionOptions& options) {
  if (parts.models[0].description.interface_of({}).states.empty()) return nullptr;
  try {
    auto model = std::make_unique<language::Model>(parts, options);
    return model->context() > 1 ? std::move(model) : nullptr;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    return nullptr;
  }
}

}  // namespace

BenchReport bench(const std::string& model, SampleSource* samples, const BenchOptions& options) {
  BenchOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  if (chosen.runs < 0) fail(ErrorCode::bad_argument, "runs must be 0 or more, not {}", chosen.runs);
  const bool wants_tokens =
      chosen.prompt_tokens != 0 || chosen.new_tokens != 0 || language::names_parts(model);
  require_argument(!wants_tokens || samples == nullptr,
                   "a language model is timed on made-up tokens, not on data");
  const Stopwatch loading;
  const language::Parts parts =
      wants_tokens ? language::Parts(model, chosen.progress)
                   : language::Parts(api::read_to_run(model, chosen.model, chosen.progress));
  const runtime::SessionOptions opened = api::open_backend_and_cache(chosen.model);
  std::unique_ptr<language::Model> decoder;
  if (wants_tokens) {
    decoder = std::make_unique<language::Model>(parts, opened);
  } else if (samples == nullptr && chosen.model.function.empty()) {
    decoder = try_as_decoder(parts, opened);
  }

  BenchReport report;
  if (decoder) {
    report.load_seconds = loading.seconds();
    tasks::time_generation(*decoder, chosen, report);
  } else {
    const runtime::Session session(parts.models[0], opened);
    report.load_seconds = loading.seconds();
    analysis::time_runs(session, data::first_or_made_up_inputs(session.interface(), samples),
                        chosen, report);
  }
  report.peak_memory_bytes = peak_memory_bytes();
  return report;
}

}  // namespace russet
