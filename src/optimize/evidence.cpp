#include "optimize/evidence.h"

#include "base/fail.h"
#include "optimize/activations/activation_sites.h"
#include "optimize/activations/int8_share.h"
#include "optimize/ranges/channel_groups.h"
#include "optimize/ranges/statistics_file.h"

namespace russet::optimize {

analysis::CalibrationOptions calibration_for(const Recipe& recipe,
                                             const runtime::SessionOptions& session,
                                             const ProgressCallback& progress) {
  analysis::CalibrationOptions pass{.model = session, .progress = progress};
  pass.watch = [&recipe](const ir::Function& function) {
    std::set<ir::ValueId> values = sizes_to_watch(function);
    if (recipe.has(Step::activations)) {
      values.merge(activations_to_watch(function, recipe));
      values.merge(last_results_to_watch(function, recipe));
    }
    return std::vector(values.begin(), values.end());
  };
  pass.detail.histograms = recipe.needs_histograms();
  if (recipe.needs_channel_histograms()) {
    pass.detail.channels = [&recipe](const ir::Function& function) {
      analysis::ChannelAxes axes = channel_axes(function);
      axes.merge(axes_of_results(function, recipe));
      return axes;
    };
  }
  return pass;
}

analysis::Calibration gather(const ir::Model& model, const Recipe& recipe,
                             analysis::CalibrationOptions pass, SampleSource* samples,
                             std::span<const std::string> statistics_files, Hessians& hessians) {
  std::optional<analysis::Calibration> saved;
  if (!statistics_files.empty()) {
    SavedStatistics read = read_statistics(statistics_files);
    saved = {.samples = read.samples};
    // Files from older releases lack these, and those layers then keep their float results.
    const auto optional = [&](const ir::Function& function) {
      return last_results_to_watch(function, recipe);
    };
    saved->statistics = at_place({.file = statistics_files[0]},
                                 [&] { return attach(std::move(read), model, pass, optional); });
    pass.detail = {};
  }

  if (!hessians.is_empty()) pass.observer = &hessians;
  pass.watch = [&hessians, for_ranges = pass.watch](const ir::Function& function) {
    std::set<ir::ValueId> values = hessians.values_to_watch(function);
    for (const ir::ValueId value : for_ranges(function)) values.insert(value);
    return std::vector(values.begin(), values.end());
  };
  const bool needs_all = (recipe.has(Step::activations) && !saved) || !hessians.is_empty();
  if (needs_all) pass.limit = analysis::CalibrationOptions().limit;

  analysis::Calibration seen;
  if (samples != nullptr && pass.limit > 0) seen = analysis::calibrate(model, *samples, pass);
  return saved ? std::move(*saved) : std::move(seen);
}

}  // namespace russet::optimize
