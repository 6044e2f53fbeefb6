#include "russet/calibrate.h"

#include "api/backends.h"
#include "api/inputs.h"
#include "base/file_writer.h"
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
  api::check_apart_from(output, {model, samples.path(), options.config});
  return save(output, options.force, [&] {
    const ir::Model loaded =
        api::read_program(model, options.function, "quantize", options.progress);
    // The automatic method needs all that any other does.
    const optimize::Recipe recipe =
        optimize::resolve({.all_products = options.all_products,
                           .activation_settings = options.activation_settings,
                           .config = options.config},
                          loaded, true);
    const analysis::CalibrationOptions pass = optimize::calibration_for(
        recipe, api::open_backend({options.threads, options.function}), options.progress);
    return optimize::detach(analysis::calibrate(loaded, samples, pass), loaded, pass.watch);
  });
}

CalibrateReport merge_statistics(const std::vector<std::string>& inputs, const std::string& output,
                                 bool force) {
  return save(output, force, [&] { return optimize::read_statistics(inputs); });
}

}  // namespace russet
