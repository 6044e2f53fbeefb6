#include "russet/calibrate.h"

#include "api/backends.h"
#include "api/inputs.h"
#include "base/file_writer.h"
#include "base/heartbeat.h"
#include "base/staged_output.h"
#include "base/stopwatch.h"
#include "optimize/evidence.h"
#include "optimize/ranges/statistics_file.h"
#include "optimize/recipe/resolve.h"

namespace russet {
namespace {

CalibrateReport save(const std::string& output, bool force,
                     FunctionRef<optimize::SavedStatistics()> gather) {
  const Stopwatch stopwatch;
  StagedOutput staged(output, StagedOutput::Kind::file, force);
  const optimize::SavedStatistics saved = gather();
  const std::string contents = optimize::encode_statistics(saved);
  write_file(staged.path(), contents);
  staged.publish();
  return {saved.samples, std::ssize(saved.tensors), std::ssize(contents), stopwatch.seconds()};
}

}  // namespace

CalibrateReport calibrate(const std::string& model, SampleSource& samples,
                          const std::string& output, const CalibrateOptions& options) {
  CalibrateOptions chosen = options;
  const Heartbeat heartbeat(chosen.progress);
  api::check_apart_from(output, {model, samples.path(), chosen.config});
  return save(output, chosen.force, [&] {
    const ir::Model loaded = api::read_program(model, chosen.function, "quantize", chosen.progress);
    // The automatic method needs all that any other does.
    const optimize::Recipe recipe =
        optimize::resolve({.all_products = chosen.all_products,
                           .activation_settings = chosen.activation_settings,
                           .config = chosen.config},
                          loaded, true);
    const analysis::CalibrationOptions pass = optimize::calibration_for(
        recipe,
        api::open_backend(
            {.threads = chosen.threads, .function = chosen.function, .device = chosen.device}),
        chosen.progress);
    return optimize::detach(analysis::calibrate(loaded, samples, pass), loaded, pass.watch);
  });
}

CalibrateReport merge_statistics(const std::vector<std::string>& inputs, const std::string& output,
                                 bool force) {
  return save(output, force, [&] { return optimize::read_statistics(inputs); });
}

}  // namespace russet
