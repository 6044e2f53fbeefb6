#include "russet/run.h"

#include <optional>

#include "analysis/sample_runner.h"
#include "api/backends.h"
#include "api/checked_output.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "data/result_file.h"
#include "formats/model_file.h"

namespace russet {
namespace {

void check_output(const std::string& output, const std::string& model,
                  const SampleSource& samples) {
  if (!output.ends_with(".npz")) {
    fail(ErrorCode::bad_argument, "the output's name must end in .npz, unlike '{}'", output);
  }
  check_output_is_apart(output, model);
  if (!samples.path().empty()) check_output_is_apart(output, samples.path());
}

}  // namespace

RunReport run(const std::string& model, SampleSource& samples, const RunOptions& options) {
  RunOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  const Stopwatch stopwatch;
  std::optional<data::ResultFile> results;
  if (!chosen.output.empty()) {
    check_output(chosen.output, model, samples);
    results.emplace(chosen.output, chosen.force);
  }

  const ir::Model loaded = formats::read_model(model, chosen.model.function, chosen.progress);
  const Interface interface = at_place(
      {.file = model}, [&] { return loaded.description.interface_of(chosen.model.function); });
  ModelOptions one_function = chosen.model;
  one_function.function = interface.function;
  analysis::SampleRunner runner(loaded, api::open_backend_and_cache(one_function));

  samples.prepare(interface);
  Progress progress{"running", 0, samples.size()};
  for (; const std::optional<Sample> sample = samples.next(); ++progress.done) {
    const Features outputs =
        runner.run(*sample, nullptr, chosen.progress, progress).at(interface.function);
    if (results) results->add(outputs);
    if (chosen.on_result) chosen.on_result(*sample, outputs);
  }
  if (progress.done == 0) fail(ErrorCode::bad_data, "there are no samples");
  report_progress(chosen.progress, progress);

  if (results) results->publish([&] { report_progress(chosen.progress, {.stage = "saving"}); });
  return {
      .samples = progress.done, .seconds = stopwatch.seconds(), .warning = load_warning(loaded)};
}

}  // namespace russet
