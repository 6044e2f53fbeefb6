#include "base/fail.h"
#include "ops/choice.h"
#include "ops/families.h"
#include "ops/window.h"

#define RUSSET_SLIDING                                                                     \
  "strides?: int32 const, pad_type: string const = valid, pad?: int32 const, dilations?: " \
  "int32 const, groups: int32 const = 1"

namespace russet::ops {
namespace {

/// Checks what both directions have in common, and returns the number of groups.
int64_t checked_groups(const Call& call) {
  const Shape x = call.shape("x");
  const Shape weight = call.shape("weight");
  require(x.rank() >= 3 && weight.rank() == x.rank(),
          "'x' and 'weight' must have one rank from 3 to 5, not the shapes {} and {}", x, weight);
  const int64_t groups = call.integer("groups");
  require(groups > 0 && x[1] % groups == 0 && weight[0] % groups == 0,
          "an input of shape {} and a weight of shape {} cannot be split into {} groups", x, weight,
          groups);
  return groups;
}

void check_bias(const Call& call, int64_t channels) {
  if (!call.has("bias")) return;
  require(call.shape("bias") == Shape{channels}, "'bias' must have the shape [{}], not {}",
          channels, call.shape("bias"));
}

Types conv(const Call& call) {
  const Shape x = call.shape("x");
  const Shape weight = call.shape("weight");
  const int64_t groups = checked_groups(call);
  require(weight[1] == x[1] / groups, "a weight of shape {} does not suit {} channels in {} groups",
          weight, x[1], groups);
  check_bias(call, weight[0]);
  const Window window = sliding_window(call, weight.slice(2));
  return {{call.dtype("x"), window_shape(x.rank(), x[0], weight[0], window)}};
}

Types conv_quantized(const Call& call) {
  Types types = conv(call);
  // The definition also names "lut", but has no parameter to hold the table.
  choice(call, "quantization_type", {"linear"});
  for (const char* parameter : {"quant_scale", "quant_bias"}) {
    const int64_t count = call.shape(parameter).count();
    require(count == 1 || count == types[0].shape[1],
            "'{}' must have one value, or one for each of {} filters, not {}", parameter,
            types[0].shape[1], count);
  }
  return types;
}

Types conv_transpose(const Call& call) {
  const Shape x = call.shape("x");
  const Shape weight = call.shape("weight");
  const int64_t groups = checked_groups(call);
  require(weight[0] == x[1], "a weight of shape {} does not suit {} channels", weight, x[1]);
  const int64_t channels = checked_mul(weight[1], groups);
  check_bias(call, channels);
  const Window window = transposed_window(call, weight.slice(2));
  const Shape shape = window_shape(x.rank(), x[0], channels, window, &WindowAxis::input);
  if (call.has("output_shape")) {
    const Shape wanted(call.integers("output_shape"));
    require(wanted == shape, "'output_shape' is {}, but must start with {} and {}", wanted, x[0],
            channels);
  }
  return {{call.dtype("x"), shape}};
}

template <int kOutputAxis>
std::vector<WeightParameter> kernel_weight(const Call& call) {
  return {{.name = "weight",
           .output_axis = kOutputAxis,
           .input = "x",
           .summed_axis = call.integer("groups") == 1 ? std::optional(1) : std::nullopt}};
}

double count_taps(const Call& call) {
  return static_cast<double>(call.shape("weight").slice(2).count());
}

/// If each element of the input meets each tap of each output channel.
double unstrided_multiply_adds(const Call& call, int64_t output_channels, double input_elements) {
  return input_elements * static_cast<double>(output_channels) * count_taps(call);
}

double conv_multiply_adds(const Call& call, int64_t output_channels, double input_elements) {
  const ir::Type& output = call.scope().function()[call.output()].type;
  if (output.ranked && output.shape.is_fixed()) {
    return static_cast<double>(output.shape.count()) *
           static_cast<double>(call.shape("weight")[1]) * count_taps(call);
  }
  // With a flexible shape, assume that the padding keeps the size.
  double work = unstrided_multiply_adds(call, output_channels, input_elements) /
                static_cast<double>(call.integer("groups"));
  for (const int64_t stride : call.integers("strides")) work /= static_cast<double>(stride);
  return work;
}

}  // namespace

void define_convolution_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("conv", ios15, "x: float, weight: float, bias?: float const, " RUSSET_SLIDING, conv);
  registry.add("conv", ios17, "x: float, weight: float, bias?: float, " RUSSET_SLIDING, conv);
  registry.add(
      "conv_quantized", ios15,
      "x: float, weight: uint8 known, bias?: uint8 const, quantization_type: string const, "
      "nbits: int32 const = 8, quant_scale: float const, quant_bias: float const, " RUSSET_SLIDING,
      conv_quantized);
  registry.add("conv_transpose", ios15,
               "x: float, weight: float const, bias?: float const, output_shape?: int32 "
               "const, " RUSSET_SLIDING,
               conv_transpose);
  registry.add("conv_transpose", ios17,
               "x: float, weight: float, bias?: float, output_shape?: int32 const, " RUSSET_SLIDING,
               conv_transpose);

  Traits& plain = registry.traits("conv");
  plain.weights = kernel_weight<0>;
  plain.multiply_adds = conv_multiply_adds;
  plain.integer_form = IntegerForm::layer;
  plain.channel_parameters = {"weight", "bias"};
  plain.channel_axis = [](const Call&) { return std::optional(1); };

  Traits& transposed = registry.traits("conv_transpose");
  transposed.weights = kernel_weight<1>;
  transposed.multiply_adds = unstrided_multiply_adds;
  transposed.integer_form = IntegerForm::product;
}

}  // namespace russet::ops
