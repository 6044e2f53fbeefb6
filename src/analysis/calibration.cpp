#include "analysis/calibration.h"

#include <utility>

#include "base/fail.h"
#include "ir/stages.h"

namespace russet::analysis {

Sample owning_copy(Sample sample) {
  for (auto& [name, feature] : sample.inputs) {
    auto* image = std::get_if<Image>(&feature);
    Tensor* tensor = image != nullptr ? &image->pixels : std::get_if<Tensor>(&feature);
    if (tensor != nullptr) *tensor = Tensor::copy_of(tensor->view());
  }
  return sample;
}

namespace {

/// Shows each value to one observer, and to a second if there is one.
class BothObservers : public runtime::Observer {
 public:
  BothObservers(runtime::Observer& first, runtime::Observer* second)
      : first_(first), second_(second) {}

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    first_.observe(function, value, tensor);
    if (second_ != nullptr) second_->observe(function, value, tensor);
  }

 private:
  runtime::Observer& first_;
  runtime::Observer* second_;
};

}  // namespace

Calibration calibrate(const ir::Model& model, SampleSource& samples,
                      const CalibrationOptions& options) {
  samples.prepare(
      ir::with_states_of_stages(model, model.description.interface_of(options.model.function)));
  std::optional<int64_t> total = samples.size();
  if (total) total = std::min(*total, options.limit);

  Calibration result;
  StatisticsObserver statistics(model, result.statistics, options.detail);
  BothObservers observer(statistics, options.observer);
  SampleRunner runner(model, options.model, options.watch);
  for (; result.samples < options.limit; ++result.samples) {
    const std::optional<Sample> sample = samples.next();
    if (!sample) break;
    runner.run(*sample, &observer, options.progress, {"calibrating", result.samples, total});
  }
  if (result.samples == 0) fail(ErrorCode::bad_data, "there are no samples to calibrate on");
  return result;
}

}  // namespace russet::analysis
