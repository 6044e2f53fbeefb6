#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "optimize/recipe/by_op.h"
#include "optimize/recipe/methods.h"
#include "russet/compress.h"

namespace russet::optimize {

/// What a pass does. They run in this order.
enum class Step { decompress, fp16, equalize, smooth, activations, weights, gptq, correct_bias };

/// How a weight becomes integers and scales.
struct LinearScheme {
  DType codes = DType::int8;
  bool symmetric = true;
  /// Never automatic.
  Granularity granularity = Granularity::channel;
  /// The input channels of a block, if that is the granularity.
  int64_t block_size = 0;

  bool has_zero_points() const {
    return !symmetric || (codes != DType::int8 && codes != DType::int4);
  }
  auto operator<=>(const LinearScheme&) const = default;
};

constexpr bool is_palette_width(int bits) {
  return bits >= 1 && bits <= 8 && bits != 5 && bits != 7;
}

/// What happens to a weight. By default, nothing.
struct WeightRecipe {
  Pruning pruning;
  Palettization palette;
  /// With a palette, this is for its tables.
  std::optional<LinearScheme> linear;
  /// Rounds with GPTQ, and not to nearest.
  bool gptq = false;
  /// A weight with no more elements stays as it is, unless its op's input is quantized.
  int64_t threshold = 0;
  /// Whether cross-layer equalization, and SmoothQuant, may scale it.
  bool equalize = false;
  bool smooth = false;

  bool compresses() const { return pruning.is_on() || palette.is_on() || linear.has_value(); }
};

/// What happens to an op's inputs and its result. By default, nothing.
struct ActivationRecipe {
  bool quantize = false;
  DType dtype = DType::int8;
  bool symmetric = false;
  /// Quantizes a sum that goes on in float too.
  bool quantize_any_sum = false;
  /// Unless it is symmetric: takes a zero point only where that pays.
  bool prefer_symmetric = false;
  /// Why it is not quantized, if no setting says so.
  bool does_harm = false;
};

/// A step that the user asked for, which the report must account for.
struct Request {
  Step step;
  /// The type or the name that it was asked for. Both are empty if it was for all ops.
  std::string type;
  std::string name;
  /// What outcomes call the ops that `name` stands for.
  std::set<std::string> ops;
};

/// Everything that is to be done to a model, with nothing left on automatic. Passes read this and
/// no options.
struct Recipe {
  std::set<Step> steps;
  ByOp<bool> decompress = {false};
  ByOp<bool> fp16 = {false};
  ByOp<WeightRecipe> weights;
  ByOp<ActivationRecipe> activations;
  Methods methods;
  /// Whether measurement may yet leave some activations in float.
  bool spares_harmful_layers = false;
  /// The layers whose pattern is not closed. Unless measurement has, run_passes() chooses them.
  std::optional<std::set<std::string>> open_results;

  std::vector<Request> requests;
  /// A sentence for each setting that can have no effect.
  std::vector<std::string> notes;

  bool has(Step step) const { return steps.contains(step); }

  /// Whether calibration must gather a histogram of each tensor, and one of each channel.
  bool needs_histograms() const {
    return has(Step::activations) && methods.ranges != RangeMethod::minmax;
  }
  bool needs_channel_histograms() const {
    return has(Step::activations) && (methods.weigh_channels || has(Step::equalize) ||
                                      has(Step::smooth) || has(Step::correct_bias));
  }

  /// Leaves the weights and the activations of the named op as they are.
  void keep_in_float(const std::string& name) {
    weights.by_name[name] = {};
    activations.by_name[name] = {};
  }
};

}  // namespace russet::optimize
