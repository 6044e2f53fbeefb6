#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/call.h"

namespace russet::ops {

/// A parameter of an op that holds a weight. Axes may count from the end.
struct WeightParameter {
  std::string_view name;
  /// The axis of the output channels.
  int64_t output_axis = 0;
  /// The output and the input channels lie on this axis and the next, unless `output_axis` is
  /// elsewhere.
  int64_t first_axis = 0;
  /// It is a weight only if it is stored in the model, as with an operand of `matmul`.
  bool only_if_stored = false;
  /// The input that it multiplies. Empty for a table, and in a recurrent layer.
  std::string_view input;
  /// Set if the whole weight, or each tap of it, multiplies every vector along this axis of
  /// `input`.
  std::optional<int> summed_axis;
};

/// How a device runs an op whose inputs are dequantized.
enum class IntegerForm {
  none,
  layer,    ///< On integers. coremltools quantizes its input.
  product,  ///< Perhaps on integers. coremltools leaves its inputs in float.
  sum,      ///< On integers, if both inputs are.
};

/// What passes need to know of an op besides its signature. They hold for all its versions. The
/// defaults are the cautious answers.
struct Traits {
  // Weights.

  std::vector<WeightParameter> (*weights)(const Call&) = nullptr;
  /// For an op with a weight that multiplies an input of so many elements.
  double (*multiply_adds)(const Call&, int64_t output_channels, double input_elements) = nullptr;
  /// For an op that decodes stored values: "quantized", "palettized", "sparse", or two of these
  /// joined by "+".
  std::string_view compression;
  /// For an op that only scales and shifts integers, the parameter that holds them.
  std::string_view integer_codes;

  // Quantized activations.

  IntegerForm integer_form = IntegerForm::none;
  /// The inputs that are tensors to compute on, as against weights and settings.
  std::vector<std::string_view> operands = {"x"};
  /// A device fuses it with the integer op before it.
  bool fuses_after_integers = false;
  /// It does not magnify the rounding error of its input, as a softmax or a norm can.
  bool keeps_error_small = false;
  /// Its result is often attention scores, in which a softmax magnifies any error.
  bool may_give_scores = false;
  /// Its result is its inputs side by side.
  bool concatenates = false;
  /// Its result is the product of its `x` and its `y`.
  bool multiplies = false;
  /// Its result depends on how its input's elements compare, as that of a softmax does.
  bool ranks = false;
  /// For an activation, the inputs below and above which its result hardly changes.
  std::pair<float, float> (*flat_outside)(const Call&) = nullptr;

  // Scaling channels.

  /// The constants that have an entry for each output channel along their first axis, and that
  /// scale that channel together. The op must have the first.
  std::vector<std::string_view> channel_parameters;
  /// For such an op, the axis of its channels, if it has one.
  std::optional<int> (*channel_axis)(const Call&) = nullptr;
  bool normalizes = false;
  /// Whether scaling the operands' channels along `axis` by positive factors scales the result's
  /// alike.
  bool (*commutes_with_scales)(const Call&, int axis) = nullptr;

  // The range of fp16.

  /// Why the op must not be turned into fp16; empty if it may.
  std::string_view fp16_obstacle;
  /// Its result is of an ordinary size, whatever that of its inputs.
  bool bounds_result = false;
  /// Its constants are bounds, which are often the largest floats and then stand for no bound.
  bool clamps = false;
  /// A tiny constant here may keep a value from zero, and so must not round to zero.
  bool may_guard_against_zero = false;
  /// Its constants are added or subtracted, so tiny ones may round to zero.
  bool offsets = false;
  /// Its `y` is a divisor.
  bool divides = false;

  // Following values through a model.

  /// It gives its input again, perhaps in another type.
  bool copies = false;
  /// It only moves, casts or quantizes elements, and so is no layer of its own.
  bool passes_on = false;
  /// An attention mask that goes in is still one when it comes out.
  bool carries_masks = false;

  /// Whether it is a `conv` or a `linear`: its weight can take a scale for each input channel and
  /// for each output channel.
  bool is_dense_layer() const { return !channel_parameters.empty() && !normalizes; }
};

/// The defaults for an op that Russet does not know.
const Traits& traits_of(const ir::Operation& op);

/// For Traits::commutes_with_scales.
inline bool along_any_axis(const Call& /*call*/, int /*axis*/) { return true; }

}  // namespace russet::ops
