#include "optimize/activations/equalization.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/report_progress.h"
#include "cpu/coding/conversion.h"
#include "cpu/kernels/extremes.h"
#include "ir/editing.h"
#include "ir/stages.h"
#include "ops/builder.h"
#include "ops/traits.h"
#include "optimize/ranges/activation_ranges.h"
#include "optimize/ranges/noise_model.h"

namespace russet::optimize {
namespace {

using Scales = std::vector<float>;
/// How many times each constant of a model is read, by its identity.
using Readers = std::map<const void*, int64_t>;

/// No scale is further from 1, and nothing above kLargestToScale is scaled, so fp16 cannot
/// overflow.
constexpr float kLargestScale = 16;
constexpr float kLargestToScale = 4000;
/// By what factor the noise must fall for scales to be worth folding, or worth a `mul` of their
/// own.
constexpr double kGainToFold = 1.1;
constexpr double kGainToMultiply = 1.5;
/// With fewer values a channel, as after a global pool, the channels' peaks are mostly noise.
constexpr int64_t kFewestRows = 256;

/// Raises the peaks below the median to it, since a channel that was small in the samples may be
/// larger on other data.
Scales floor_at_median(std::span<const float> peaks) {
  Scales sorted(peaks.begin(), peaks.end());
  std::erase(sorted, 0.0F);
  std::sort(sorted.begin(), sorted.end());
  const float median = sorted.empty() ? 1 : sorted[sorted.size() / 2];
  Scales result(peaks.begin(), peaks.end());
  for (float& peak : result) peak = std::max(peak, median);
  return result;
}

/// SmoothQuant's input^alpha / weight^beta, centred on 1.
Scales smoothing_scales(const Scales& inputs, const Scales& weights, double alpha, double beta) {
  std::vector<double> exact(inputs.size());
  for (size_t i = 0; i < exact.size(); ++i) {
    exact[i] = std::pow(inputs[i], alpha) / std::pow(weights[i], beta);
  }
  const auto [least, greatest] = std::minmax_element(exact.begin(), exact.end());
  const double centre = std::max(std::sqrt(*least * *greatest), *greatest / kLargestScale);
  Scales scales;
  for (const double scale : exact) {
    scales.push_back(std::max(static_cast<float>(scale / centre), 1 / kLargestScale));
  }
  return scales;
}

/// Empty if no candidate cuts the noise by `gain`.
Scales best_scales(const NoiseModel& noise, double gain) {
  const Scales inputs = floor_at_median(noise.input_peaks());
  const Scales weights = floor_at_median(noise.weight_peaks());
  double least = noise.estimate(Scales(inputs.size(), 1)) / gain;
  Scales best;
  for (const double alpha : {0.25, 0.5, 0.75, 1.0}) {
    for (const double beta : {0.0, 0.5}) {
      Scales scales = smoothing_scales(inputs, weights, alpha, beta);
      if (const double found = noise.estimate(scales); found < least) {
        least = found;
        best = std::move(scales);
      }
    }
  }
  return best;
}

/// What happens to one constant: its rows are divided, and its input channels multiplied.
struct Rescaling {
  Scales rows;
  Scales columns;

  Tensor apply(const Tensor& original) const {
    const int64_t count = original.shape()[0];
    const WeightLayout layout =
        columns.empty() ? WeightLayout{count, 1, original.count() / count, 1}
                        : WeightLayout::of(original.shape(), std::ssize(columns)).value();
    Tensor result(DType::fp32, original.shape());
    float* to = result.mutable_values<float>().data();
    std::vector<float> values;
    for (int64_t row = 0; row < layout.rows; ++row) {
      layout.read_row(original, row, values);
      const float* from = values.data();
      const float inverse = rows.empty() ? 1 : 1 / rows[row];
      const int64_t first = layout.first_channel(row);
      for (int64_t column = 0; column < layout.columns; ++column) {
        const float factor = columns.empty() ? inverse : inverse * columns[first + column];
        for (int64_t tap = 0; tap < layout.taps; ++tap) *to++ = *from++ * factor;
      }
    }
    ThreadPool this_thread(1);
    return cpu::converted(result, original.dtype(), this_thread);
  }
};

class Equalizer {
 public:
  Equalizer(ir::Function& function, analysis::FunctionStatistics& statistics, const Recipe& recipe,
            const Readers& readers, const Recorder& recorder,
            std::map<const void*, Rescaled::Weight>& weights)
      : function_(function),
        statistics_(statistics),
        recipe_(recipe),
        readers_(readers),
        recorder_(recorder),
        weights_(weights),
        uses_(function),
        builder_(function) {
    for (const ActivationSite& site : find_activation_sites(function, uses_, recipe)) {
      if (!site.inputs.empty()) integer_ops_.insert(site.op);
      if (site.result) integer_results_.insert(*site.result);
    }
  }

  std::set<ir::ValueId> run(const ProgressCallback& callback) {
    const std::vector<ChannelGroup> groups = find_channel_groups(function_, uses_);
    Progress progress{"equalizing", 0, std::ssize(groups)};
    for (const ChannelGroup& group : groups) {
      report_progress(callback, progress);
      const Step step = step_for(group);
      const bool is_scaled = recipe_.has(step) && is_safe(group, step) && plan(group);
      for (const ir::Operation* layer : group.layers) {
        recorder_.add(*layer, step, is_scaled ? Outcome::Status::done : Outcome::Status::skipped,
                      {});
      }
      ++progress.done;
    }
    ir::edit_each_op(function_.body, [&](ir::Operation& op) { edit(op); });
    ir::insert_after_definitions(function_.body, multiplications_);
    if (!rescalings_.empty()) ir::remove_dead_ops(function_);
    return rescaled_;
  }

 private:
  static Step step_for(const ChannelGroup& group) {
    const bool after_layers =
        !group.sources.empty() && !ops::traits_of(*group.sources[0]).normalizes;
    return after_layers ? Step::equalize : Step::smooth;
  }

  bool is_safe(const ChannelGroup& group, Step step) const {
    // A `mul` between two integer ops would keep a device from fusing them.
    if (group.sources.empty() && integer_results_.contains(group.values[0])) return false;
    for (const ir::Operation* layer : group.layers) {
      if (!integer_ops_.contains(layer) || !may_scale(*layer, "weight", step)) return false;
    }
    for (const ir::Operation* source : group.sources) {
      for (const std::string_view parameter : ops::traits_of(*source).channel_parameters) {
        if (source->find(parameter) != nullptr && !may_scale(*source, parameter, step))
          return false;
      }
    }
    return std::all_of(group.values.begin(), group.values.end(), [&](ir::ValueId value) {
      const auto seen = statistics_.find(value);
      return seen == statistics_.end() || may_scale(seen->second);
    });
  }

  static bool may_scale(const analysis::TensorStatistics& seen) {
    return seen.channels && seen.channels->rows >= kFewestRows &&
           reason_to_stay_float(seen).empty() && seen.range.magnitude() <= kLargestToScale;
  }

  bool may_scale(const ir::Operation& op, std::string_view parameter, Step step) const {
    const ir::ValueId value = op.input(parameter);
    const std::optional<ir::Constant>& constant = function_[value].constant;
    if (!constant) return false;
    float largest = kLargestToScale;
    if (parameter == "weight") {
      const WeightRecipe& weight = for_weight(recipe_.weights, function_, uses_, value, op);
      const bool is_allowed = step == Step::smooth ? weight.smooth : weight.equalize;
      if (!is_allowed || readers_.at(constant->identity()) > 1) return false;
      largest /= kLargestScale;  // Both its rows and its columns may be scaled.
    }
    ThreadPool this_thread(1);
    const Tensor floats = cpu::converted(constant->tensor(), DType::fp32, this_thread);
    const kernels::Extremes found =
        kernels::find_extremes(floats.values<float>().data(), floats.count());
    return floats.count() > 0 && !found.has_nan && !found.has_infinity &&
           std::max(-found.min, found.max) <= largest;
  }

  /// False if no scales promise enough.
  bool plan(const ChannelGroup& group) {
    const std::optional<NoiseModel> noise = NoiseModel::of(function_, group, statistics_);
    if (!noise) return false;
    Scales scales = best_scales(*noise, group.sources.empty() ? kGainToMultiply : kGainToFold);
    if (scales.empty()) return false;

    if (group.sources.empty()) {
      const ir::ValueId product = multiply(group, scales);
      for (const ir::Operation* layer : group.layers) new_inputs_[layer] = product;
    } else {
      for (const ir::ValueId value : group.values) divide_statistics(value, scales);
      rescaled_.insert(group.values.begin(), group.values.end());
    }
    for (const ir::Operation* layer : group.layers) rescalings_[layer]["weight"].columns = scales;
    for (const ir::Operation* source : group.sources) {
      for (const std::string_view parameter : ops::traits_of(*source).channel_parameters) {
        if (source->find(parameter) != nullptr) rescalings_[source][parameter].rows = scales;
      }
    }
    return true;
  }

  /// Divides the group's one value by a new op. `scales` become just what that op divides by.
  ir::ValueId multiply(const ChannelGroup& group, Scales& scales) {
    const ir::ValueId value = group.values[0];
    const ir::Value original = function_[value];
    Shape shape = Shape::filled(original.type.shape.rank() - group.axis, 1);
    shape[0] = group.channels;
    for (float& scale : scales) scale = 1 / scale;
    const Tensor factors = Tensor::of<float>(shape, scales).as(original.type.dtype);
    const Tensor rounded = factors.as(DType::fp32);
    for (size_t i = 0; i < scales.size(); ++i) scales[i] = 1 / rounded.values<float>()[i];

    builder_.append_to(multiplications_[value]);
    const ir::ValueId y = builder_.constant(factors, original.name + "_smoothing");
    const ir::ValueId product = builder_.typed_op("mul", {{"x", {value}}, {"y", {y}}},
                                                  original.type, original.name + "_smoothed");
    statistics_.emplace(product, statistics_.at(value));
    divide_statistics(product, scales);
    return product;
  }

  void divide_statistics(ir::ValueId value, const Scales& scales) {
    const auto seen = statistics_.find(value);
    if (seen != statistics_.end()) seen->second.divide_channels(scales);
  }

  void edit(ir::Operation& op) {
    if (new_inputs_.contains(&op)) op.set_input("x", new_inputs_.at(&op));
    if (!rescalings_.contains(&op)) return;
    for (const auto& [parameter, rescaling] : rescalings_.at(&op)) {
      const ir::Constant original = function_[op.input(parameter)].constant.value();
      const auto make = [original, how = rescaling] { return how.apply(original.tensor()); };
      const ir::Constant scaled(original.dtype(), original.shape(), make);
      ir::set_constant(function_, uses_, op, parameter, scaled);
      weights_.emplace(scaled.identity(), Rescaled::Weight{scaled, original, rescaling.columns});
    }
  }

  ir::Function& function_;
  analysis::FunctionStatistics& statistics_;
  const Recipe& recipe_;
  const Readers& readers_;
  const Recorder& recorder_;
  std::map<const void*, Rescaled::Weight>& weights_;
  const ir::UseDef uses_;
  ops::Builder builder_;
  std::set<const ir::Operation*> integer_ops_;
  std::set<ir::ValueId> integer_results_;

  // The edits, which wait until every group has been judged on the original constants.
  std::map<const ir::Operation*, std::map<std::string_view, Rescaling>> rescalings_;
  std::map<const ir::Operation*, ir::ValueId> new_inputs_;
  ir::Insertions multiplications_;
  std::set<ir::ValueId> rescaled_;
};

Readers count_readers(const ir::Model& model) {
  Readers readers;
  ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
    const ir::UseDef uses(function);
    for (ir::ValueId value = 0; value < function.values.size(); ++value) {
      const std::optional<ir::Constant>& constant = function[value].constant;
      if (constant) readers[constant->identity()] += std::ssize(uses.consumers(value));
    }
  });
  return readers;
}

}  // namespace

Rescaled equalize(ir::Model& model, analysis::Statistics& statistics, const Recipe& recipe,
                  const ProgressCallback& progress, Outcomes& outcomes) {
  Rescaled rescaled;
  if (!recipe.has(Step::equalize) && !recipe.has(Step::smooth)) return rescaled;
  const Readers readers = count_readers(model);
  ir::edit_each_function(model, [&](const std::string& label, ir::Function& function) {
    const Recorder recorder(label, function, outcomes);
    rescaled.values[label] =
        Equalizer(function, statistics.at(label), recipe, readers, recorder, rescaled.weights)
            .run(progress);
  });
  return rescaled;
}

void rename_rescaled(ir::Model& model, const Rescaled& rescaled) {
  ir::edit_each_function(model, [&](const std::string& label, ir::Function& function) {
    if (!rescaled.values.contains(label)) return;
    ops::Builder builder(function);
    for (const ir::ValueId value : rescaled.values.at(label)) {
      const ir::ValueId unused = builder.value(function[value].name + "_rescaled", {});
      std::swap(function[value].name, function[unused].name);
    }
  });
}

}  // namespace russet::optimize
