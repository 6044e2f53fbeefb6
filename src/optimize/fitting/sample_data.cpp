#include <cmath>
#include <map>

#include "analysis/accuracy.h"
#include "analysis/calibration.h"
#include "base/fail.h"
#include "ir/stages.h"
#include "optimize/fitting/calibration_data.h"
#include "runtime/function_runner.h"
#include "tasks/task_comparer.h"

namespace russet::optimize {
namespace {

constexpr int64_t kUsualSamples = 128;
constexpr int64_t kSamplesHeldOut = 32;
constexpr size_t kFewSamples = 32;
constexpr size_t kSamplesForDistance = 4;

/// Keeps the inputs of every function that runs, whatever made them from the samples.
class InputRecorder : public runtime::Observer {
 public:
  struct Recording {
    std::vector<PausedRun> runs;
    int64_t sample = -1;
    int64_t sequence = -1;
  };

  explicit InputRecorder(const runtime::SessionOptions& session) : session_(session) {}

  static std::vector<ir::ValueId> watch(const ir::Function& function) {
    std::vector<ir::ValueId> inputs = function.body.inputs;
    std::erase_if(inputs, [&](auto id) { return function[id].type.kind == ir::TypeKind::state; });
    return inputs;
  }

  void start(const Sample& sample) {
    ++sample_;
    if (sample.starts_sequence) ++sequence_;
  }

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    Recording& recording = recordings_[&function];
    if (std::exchange(recording.sample, sample_) != sample_) {
      recording.runs.push_back({std::exchange(recording.sequence, sequence_) != sequence_});
    }
    PausedRun& run = recording.runs.back();
    run.exact[value] = run.compressed[value] =
        runtime::keep_value(tensor, function[value].type.dtype, session_);
  }

  std::vector<PausedRun> take(const ir::Function& function) {
    return std::move(recordings_[&function].runs);
  }

 private:
  const runtime::SessionOptions& session_;
  std::map<const ir::Function*, Recording> recordings_;
  int64_t sample_ = 0;
  int64_t sequence_ = 0;
};

class SampleData final : public CalibrationData {
 public:
  SampleData(const ir::Model& model, SampleSource& source, int64_t wanted,
             const runtime::SessionOptions& session, const ProgressCallback& progress)
      : model_(model), session_(session), progress_(progress) {
    source.prepare(ir::with_states_of_stages(model, model.description.interface_of({})));
    while (count() < wanted + kSamplesHeldOut) {
      const std::optional<Sample> sample = source.next();
      if (!sample) break;
      samples_.push_back(analysis::owning_copy(*sample));
    }
    if (samples_.empty()) fail(ErrorCode::bad_data, "there are no samples to calibrate on");
    const auto split = samples_.end() - count_held_out(count(), wanted, kSamplesHeldOut);
    held_out_.assign(split, samples_.end());
    samples_.erase(split, samples_.end());
  }

  int64_t count() const override { return std::ssize(samples_); }

  void feed(const LayerwiseFitter& fitter, Amount amount) const override {
    InputRecorder recorder(session_);
    {
      const std::span<const Sample> samples = first(amount == Amount::few ? kFewSamples : count());
      analysis::SampleRunner runner(model_, session_, InputRecorder::watch);
      Progress progress{"reading samples", 0, std::ssize(samples)};
      for (const Sample& sample : samples) {
        recorder.start(sample);
        runner.run(sample, &recorder, progress_, progress);
        ++progress.done;
      }
    }
    ir::for_each_function(model_, [&](const std::string& label, const ir::Function& function) {
      std::vector<PausedRun> runs = recorder.take(function);
      if (runs.empty()) return;
      at_place({.file = model_.path, .function = label},
               [&] { fitter.fit(function, runs, false); });
    });
  }

  double distance_of(const language::Parts& changed) override {
    runtime::SessionOptions unrounded = session_;
    unrounded.precision = Precision::fp32;
    if (references_.empty())
      references_ = analysis::run_references(model_, unrounded, first(kSamplesForDistance), {});
    double distance = 0;
    for (const OutputAccuracy& output :
         analysis::measure_accuracy(changed.models[0], unrounded, references_, {})) {
      distance += output.snr ? std::pow(10, -*output.snr / 10) : 1 - output.agreement.value_or(0);
    }
    return distance;
  }

  std::optional<CompressLoss> measure(const language::Parts& original,
                                      const language::Parts& result,
                                      const TaskOptions& judging) const override {
    if (held_out_.empty()) return std::nullopt;
    const std::vector<analysis::Reference> references =
        analysis::run_references(original.models[0], session_, held_out_, progress_);
    auto [outputs, task] = tasks::measure_closeness({original.models[0], judging}, result.models[0],
                                                    session_, references, progress_);
    return CompressLoss{
        .samples = std::ssize(held_out_), .outputs = std::move(outputs), .task = std::move(task)};
  }

 private:
  std::span<const Sample> first(size_t most) const {
    return std::span(samples_).first(std::min(most, samples_.size()));
  }

  const ir::Model& model_;
  const runtime::SessionOptions& session_;
  const ProgressCallback& progress_;
  std::vector<Sample> samples_;
  std::vector<Sample> held_out_;
  std::vector<analysis::Reference> references_;
};

}  // namespace

std::unique_ptr<CalibrationData> open_calibration_samples(const language::Parts& model,
                                                          SampleSource& samples, int most,
                                                          const runtime::SessionOptions& session,
                                                          const ProgressCallback& progress) {
  require_argument(model.models.size() == 1,
                   "a model of several parts is calibrated on text, not on data");
  require_argument(most >= 0, "the most samples must be 0 or more, not {}", most);
  return std::make_unique<SampleData>(model.models[0], samples, most > 0 ? most : kUsualSamples,
                                      session, progress);
}

}  // namespace russet::optimize
