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
#include "optimize/activations/activation_sites.h"
#include "optimize/ranges/activation_ranges.h"
#include "optimize/ranges/closing_range.h"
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

/// Raises the peaks below a quantile to it, since a channel that was small in the samples may be
/// larger on other data.
Scales floor_at(double quantile, std::span<const float> peaks) {
  Scales sorted(peaks.begin(), peaks.end());
  std::erase(sorted, 0.0F);
  std::sort(sorted.begin(), sorted.end());
  const auto place = static_cast<size_t>(quantile * static_cast<double>(sorted.size()));
  const float floor = sorted.empty() ? 1 : sorted[place];
  Scales result(peaks.begin(), peaks.end());
  for (float& peak : result) peak = std::max(peak, floor);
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
Scales best_scales(const NoiseModel& noise, double gain, ThreadPool& pool) {
  const Scales inputs = floor_at(0.5, noise.input_peaks());
  const Scales weights = floor_at(0.5, noise.weight_peaks());
  std::vector<Scales> candidates = {Scales(inputs.size(), 1)};
  for (const double alpha : {0.25, 0.5, 0.75, 1.0}) {
    for (const double beta : {0.0, 0.5})
      candidates.push_back(smoothing_scales(inputs, weights, alpha, beta));
  }
  std::vector<double> estimates(candidates.size());
  pool.run(std::ssize(candidates),
           [&](int64_t i, int /*worker*/) { estimates[i] = noise.estimate(candidates[i]); });
  estimates[0] /= gain;
  const int64_t best = std::ranges::min_element(estimates) - estimates.begin();
  return best == 0 ? Scales() : candidates[best];
}

/// The same, for a result that a `mul` would restore.
Scales best_closing_scales(const analysis::ChannelHistograms& seen, bool is_sequence,
                           bool is_activated) {
  Scales peaks;
  for (const Range& likely : extrapolated_ranges(seen)) peaks.push_back(likely.magnitude());
  // Many of a transformer's neurons fire only for inputs that the samples lack, so of those only
  // the very loudest are scaled.
  peaks = floor_at(is_sequence ? (is_activated ? 0.99 : 0.1) : 0.5, peaks);
  double least = closing_range(seen, is_sequence).error / kGainToMultiply;
  Scales best;
  for (const double alpha : {0.5, 0.75, 1.0}) {
    Scales scales = smoothing_scales(peaks, peaks, alpha, 0);
    if (const double found = closing_range(seen, is_sequence, scales).error; found < least) {
      least = found;
      best = std::move(scales);
    }
  }
  return best;
}

void invert(Scales& scales) {
  for (float& scale : scales) scale = 1 / scale;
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
            const Readers& readers, const Recorder& recorder, Rescaled& result, ThreadPool& pool)
      : function_(function),
        statistics_(statistics),
        recipe_(recipe),
        readers_(readers),
        recorder_(recorder),
        result_(result),
        pool_(pool),
        uses_(function),
        builder_(function) {
    for (const ActivationSite& site : find_activation_sites(function, uses_, recipe)) {
      if (!site.inputs.empty()) integer_ops_.insert(site.op);
      if (site.result) integer_results_.insert(*site.result);
      if (site.only_closes) closing_sites_.push_back(site);
    }
  }

  void run(const std::string& label, const ProgressCallback& callback) {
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
    const analysis::ChannelAxes axes = axes_of_results(function_, recipe_);
    for (const ActivationSite& site : closing_sites_) {
      report_progress(callback, progress);
      if (axes.contains(site.result.value())) plan_closing(site, axes.at(*site.result));
    }
    ir::edit_each_op(function_.body, [&](ir::Operation& op) { edit(op); });
    ir::insert_after_definitions(function_.body, multiplications_);
    if (!rescalings_.empty()) ir::remove_dead_ops(function_);
    result_.values[label] = std::move(rescaled_);
    result_.restored[label] = std::move(whole_again_);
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
    Scales scales =
        best_scales(*noise, group.sources.empty() ? kGainToMultiply : kGainToFold, pool_);
    if (scales.empty()) return false;

    if (group.sources.empty()) {
      const ir::ValueId value = group.values[0];
      invert(scales);
      const ir::ValueId product = multiply(value, group.axis, scales, "_smoothed");
      invert(scales);
      statistics_.emplace(product, statistics_.at(value));
      divide_statistics(product, scales);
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

  /// Evens out the channels of a result that goes on in float, and restores them after its pair.
  void plan_closing(const ActivationSite& site, int axis) {
    const ir::Operation& layer = *site.op;
    const ir::ValueId value = *site.result;
    if (!may_scale_result(layer, value, axis)) return;
    const std::optional<Range> distinct = distinct_range(function_, uses_, value);
    analysis::ChannelHistograms seen = narrowed(*channels_of(statistics_, value), distinct);
    Scales scales = best_closing_scales(seen, axis > 1, distinct.has_value());
    if (scales.empty()) return;

    restored_[value] = multiply(value, axis, scales, distinct ? "_restored" : "_rescaled");
    // One that is clipped on purpose must not be taken for the original either.
    if (distinct) {
      rescaled_.insert(value);
    } else {
      whole_again_[value] = restored_.at(value);
    }
    statistics_.at(value).channels = std::move(seen);
    divide_statistics(value, scales);
    if (value != layer.outputs[0]) rescaled_.insert(layer.outputs[0]);
    for (const std::string_view parameter : ops::traits_of(layer).channel_parameters) {
      if (layer.find(parameter) != nullptr) rescalings_[&layer][parameter].rows = scales;
    }
  }

  bool may_scale_result(const ir::Operation& layer, ir::ValueId value, int axis) const {
    if (rescaled_.contains(value) || uses_.is_returned(value)) return false;
    if (channels_of(statistics_, value) == nullptr || !may_scale(statistics_.at(value)))
      return false;
    if (const ir::Operation* last = uses_.producer(value); last != &layer) {
      const auto commutes = ops::traits_of(*last).commutes_with_scales;
      if (commutes == nullptr || !commutes({ops::Scope(function_), *last}, axis)) return false;
    }
    return std::ranges::all_of(ops::traits_of(layer).channel_parameters, [&](auto parameter) {
      return layer.find(parameter) == nullptr || may_scale(layer, parameter, Step::equalize);
    });
  }

  /// Multiplies a value's channels by a new op. `factors` become just what that op multiplies by.
  ir::ValueId multiply(ir::ValueId value, int axis, Scales& factors, const std::string& suffix) {
    const ir::Value original = function_[value];
    Shape shape = Shape::filled(original.type.shape.rank() - axis, 1);
    shape[0] = std::ssize(factors);
    const Tensor stored = Tensor::of<float>(shape, factors).as(original.type.dtype);
    const Tensor rounded = stored.as(DType::fp32);
    std::ranges::copy(rounded.values<float>(), factors.begin());

    ++result_.added_muls;
    builder_.append_to(multiplications_[value]);
    const ir::ValueId y = builder_.constant(stored, original.name + "_smoothing");
    return builder_.typed_op("mul", {{"x", {value}}, {"y", {y}}}, original.type,
                             original.name + suffix);
  }

  void divide_statistics(ir::ValueId value, const Scales& scales) {
    const auto seen = statistics_.find(value);
    if (seen != statistics_.end()) seen->second.divide_channels(scales);
  }

  void edit(ir::Operation& op) {
    for (ir::Argument& argument : op.inputs) {
      for (ir::ValueId& value : argument.values) {
        if (restored_.contains(value)) value = restored_.at(value);
      }
    }
    if (new_inputs_.contains(&op)) op.set_input("x", new_inputs_.at(&op));
    if (!rescalings_.contains(&op)) return;
    for (const auto& [parameter, rescaling] : rescalings_.at(&op)) {
      const ir::Constant original = function_[op.input(parameter)].constant.value();
      const auto make = [original, how = rescaling] { return how.apply(original.tensor()); };
      const ir::Constant scaled(original.dtype(), original.shape(), make);
      ir::set_constant(function_, uses_, op, parameter, scaled);
      result_.weights.emplace(scaled.identity(),
                              Rescaled::Weight{scaled, original, rescaling.columns});
    }
  }

  ir::Function& function_;
  analysis::FunctionStatistics& statistics_;
  const Recipe& recipe_;
  const Readers& readers_;
  const Recorder& recorder_;
  Rescaled& result_;
  ThreadPool& pool_;
  const ir::UseDef uses_;
  ops::Builder builder_;
  std::set<const ir::Operation*> integer_ops_;
  std::set<ir::ValueId> integer_results_;
  std::vector<ActivationSite> closing_sites_;

  // The edits, which wait until every group has been judged on the original constants.
  std::map<const ir::Operation*, std::map<std::string_view, Rescaling>> rescalings_;
  std::map<const ir::Operation*, ir::ValueId> new_inputs_;
  std::map<ir::ValueId, ir::ValueId> restored_;
  std::map<ir::ValueId, ir::ValueId> whole_again_;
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
                  ThreadPool& pool, const ProgressCallback& progress, Outcomes& outcomes) {
  Rescaled rescaled;
  if (!recipe.has(Step::equalize) && !recipe.has(Step::smooth)) return rescaled;
  const Readers readers = count_readers(model);
  ir::edit_each_function(model, [&](const std::string& label, ir::Function& function) {
    const Recorder recorder(label, function, outcomes);
    Equalizer(function, statistics.at(label), recipe, readers, recorder, rescaled, pool)
        .run(label, progress);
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
    for (const auto& [value, product] : rescaled.restored.at(label)) {
      std::swap(function[value].name, function[product].name);
    }
  });
}

}  // namespace russet::optimize
