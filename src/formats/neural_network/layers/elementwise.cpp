#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

Blob emit(Layer& layer, const char* op, const Blob& x) { return layer.graph.op(op, {{"x", x}}); }

Blob emit(Layer& layer, const char* op, const Blob& x, const Blob& y) {
  return layer.graph.op(op, {{"x", x}, {"y", y}});
}

Blob emit(Layer& layer, const char* op, const Blob& x, float y) {
  return emit(layer, op, x, layer.graph.real(y));
}

Blob scale_and_shift(Layer& layer, Blob x, float scale, float shift) {
  if (scale != 1) x = emit(layer, "mul", x, scale);
  return shift != 0 ? emit(layer, "add", x, shift) : x;
}

/// One value, or one for each channel.
Tensor per_channel(const Blob& x, Message weights) {
  // Quantized weights are padded to whole bytes, so their count cannot be read from their size.
  const int64_t count = weights.has(field::weight_params::kQuantization) ? x.size(-3) : -1;
  return Weights(std::move(weights), {count}).decoded();
}

Results prelu(Layer& layer, Message params) {
  using enum field::activation_prelu::Field;
  Graph& graph = layer.graph;
  const Tensor alpha = per_channel(layer.input(), params.message(kAlpha));
  if (alpha.count() == 1) {
    return graph.op("leaky_relu", {{"x", layer.input()}, {"alpha", alpha.values<float>()[0]}});
  }
  return graph.as_nchw(layer.input(), [&](const Blob& x) {
    return graph.op("prelu", {{"x", x}, {"alpha", alpha}});
  });
}

Results parametric_softplus(Layer& layer, Message params) {
  using enum field::activation_parametric_softplus::Field;
  const auto times = [&](const Blob& x, int field) {
    const Tensor factors = per_channel(layer.input(), params.message(field));
    const Shape shape = factors.count() == 1 ? Shape() : Shape{factors.count(), 1, 1};
    return layer.graph.op("mul", {{"x", x}, {"y", factors.reshaped(shape)}});
  };
  return times(emit(layer, "softplus", times(layer.input(), kBeta)), kAlpha);
}

Results activation(Layer& layer) {
  using enum field::activation_params::Field;
  using enum field::activation_linear::Field;
  struct Function {
    int field;
    const char* op;
    int parameters;
  };
  constexpr Function kFunctions[] = {
      {kReLU, "relu", 0},
      {kLeakyReLU, "leaky_relu", 1},
      {kThresholdedReLU, "thresholded_relu", 1},
      {kTanh, "tanh", 0},
      {kScaledTanh, "scaled_tanh", 2},
      {kSigmoid, "sigmoid", 0},
      {kSigmoidHard, "sigmoid_hard", 2},
      {kElu, "elu", 1},
      {kSoftsign, "softsign", 0},
      {kSoftplus, "softplus", 0},
  };
  const int kind = layer.params.highest_number();
  Message params = layer.params.message(kind);
  if (kind == kPReLU) return prelu(layer, params);
  if (kind == kParametricSoftplus) return parametric_softplus(layer, params);
  const Blob& x = layer.input();
  const float alpha = params.fp32(kAlpha);
  const float beta = params.fp32(kBeta);
  if (kind == kLinear) return scale_and_shift(layer, x, alpha, beta);
  for (const auto& [field, op, parameters] : kFunctions) {
    if (field != kind) continue;
    if (parameters == 0) return emit(layer, op, x);
    if (parameters == 1) return layer.graph.op(op, {{"x", x}, {"alpha", alpha}});
    return layer.graph.op(op, {{"x", x}, {"alpha", alpha}, {"beta", beta}});
  }
  fail(ErrorCode::unsupported, "it has the unknown activation {}", kind);
}

Results unary_function(Layer& layer) {
  using enum field::unary_function::Field;
  using enum field::unary_function::Operation;
  const Blob x =
      scale_and_shift(layer, layer.input(), layer.real_or(kScale, 1), layer.params.fp32(kShift));
  const char* op = enum_name(layer.params.integer(kType), {{kSqrt, "sqrt"},
                                                           {kRsqrt, "rsqrt"},
                                                           {kInverse, "inverse"},
                                                           {kPower, "pow"},
                                                           {kExp, "exp"},
                                                           {kLog, "log"},
                                                           {kAbs, "abs"},
                                                           {kThreshold, "maximum"}});
  const std::string_view name = op;
  const float alpha = layer.params.fp32(kAlpha);
  if (name == "pow" && alpha == 2) return emit(layer, "square", x);
  if (name == "pow" || name == "maximum") return emit(layer, op, x, alpha);
  if (name == "sqrt" || name == "exp" || name == "abs") return emit(layer, op, x);
  return layer.graph.op(op, {{"x", x}, {"epsilon", layer.real_or(kEpsilon, 1e-6F)}});
}

Results copy(Layer& layer) { return layer.input(); }

Results unary(Layer& layer) { return emit(layer, layer.op, layer.input()); }

Results with_alpha_and_beta(Layer& layer) {
  using enum field::clamped_relu::Field;
  return layer.graph.op(layer.op, {{"x", layer.input()},
                                   {"alpha", layer.params.fp32(kAlpha)},
                                   {"beta", layer.params.fp32(kBeta)}});
}

Results gelu(Layer& layer) {
  using enum field::gelu::GeluMode;
  const char* mode = enum_name(layer.params.integer(field::gelu::kMode),
                               {{kExact, "EXACT"},
                                {kTanhApproximation, "TANH_APPROXIMATION"},
                                {kSigmoidApproximation, "SIGMOID_APPROXIMATION"}});
  return layer.graph.op("gelu", {{"x", layer.input()}, {"mode", mode}});
}

/// log(x + sqrt(x^2 + offset)). MIL has no inverse of sinh or cosh.
Blob log_x_plus_root(Layer& layer, const Blob& x, float offset) {
  const Blob root = emit(layer, "sqrt", emit(layer, "add", emit(layer, "square", x), offset));
  return emit(layer, "log", emit(layer, "add", x, root));
}

Results inverse_sinh(Layer& layer) {
  const Blob size = log_x_plus_root(layer, emit(layer, "abs", layer.input()), 1);
  return emit(layer, "mul", size, emit(layer, "sign", layer.input()));
}

Results inverse_cosh(Layer& layer) { return log_x_plus_root(layer, layer.input(), -1); }

/// Folds the inputs with the layer's binary op. A single input is combined with the layer's
/// `alpha`.
Blob fold_inputs(Layer& layer) {
  Blob result = layer.input();
  if (layer.inputs.size() == 1) {
    // `alpha` is the only field of these layers, but not always the first.
    return emit(layer, layer.op, result, layer.params.fp32(layer.params.highest_number()));
  }
  for (size_t i = 1; i < layer.inputs.size(); ++i) {
    result = emit(layer, layer.op, result, layer.inputs[i]);
  }
  return result;
}

Results binary(Layer& layer) { return fold_inputs(layer); }

Results max_or_min(Layer& layer) {
  return layer.inputs.size() == 1 ? layer.input() : fold_inputs(layer);
}

Results average(Layer& layer) {
  return emit(layer, "real_div", fold_inputs(layer), static_cast<float>(layer.inputs.size()));
}

Results logical(Layer& layer) {
  for (Blob& x : layer.inputs) x = layer.graph.to_bool(x);
  return layer.inputs.size() == 1 ? unary(layer) : fold_inputs(layer);
}

Results where(Layer& layer) {
  Graph& graph = layer.graph;
  const Blob& condition = layer.input();
  const Blob& b = layer.input(2);
  Blob a = layer.input(1);
  // coremltools takes the shape of the result from the two choices alone.
  if (condition.shape != a.shape && condition.shape != b.shape && condition.shape != Shape{1}) {
    a = emit(layer, "mul", a, graph.fill(Sizes(condition), 1));
  }
  return graph.op("select", {{"cond", graph.to_bool(condition)}, {"a", a}, {"b", b}});
}

/// Applies a binary op to `x` and weights whose shape is [1], [C], [1, H, W] or [C, H, W].
Blob with_weights(Layer& layer, const char* op, const Blob& x, int shape_field, int field) {
  Shape shape = layer.shape(shape_field);
  if (shape.rank() == 1 && shape[0] != 1) shape.append({1, 1});
  return emit(layer, op, x, layer.dense(field, shape, op));
}

Results bias(Layer& layer) {
  using enum field::bias::Field;
  return with_weights(layer, "add", layer.input(), kShape, kBias);
}

Results scale(Layer& layer) {
  using enum field::scale::Field;
  const Blob y = with_weights(layer, "mul", layer.input(), kShapeScale, kScale);
  return layer.flag(kHasBias) ? with_weights(layer, "add", y, kShapeBias, kBias) : y;
}

constexpr LayerKind kElementwiseLayers[] = {
    {layer_kind::kActivation, from_end, activation},
    {layer_kind::kUnary, from_end, unary_function},
    {layer_kind::kAdd, from_end, binary, "add"},
    {layer_kind::kMultiply, from_end, binary, "mul"},
    {layer_kind::kAverage, from_end, average, "add"},
    {layer_kind::kScale, from_end, scale},
    {layer_kind::kBias, from_end, bias},
    {layer_kind::kMax, from_end, max_or_min, "maximum"},
    {layer_kind::kMin, from_end, max_or_min, "minimum"},
    {layer_kind::kCopy, exact, copy},
    {layer_kind::kClip, from_end, with_alpha_and_beta, "clip"},
    {layer_kind::kCeil, from_end, unary, "ceil"},
    {layer_kind::kFloor, from_end, unary, "floor"},
    {layer_kind::kSign, from_end, unary, "sign"},
    {layer_kind::kRound, from_end, unary, "round"},
    {layer_kind::kExp2, from_end, unary, "exp2"},
    {layer_kind::kSin, from_end, unary, "sin"},
    {layer_kind::kCos, from_end, unary, "cos"},
    {layer_kind::kTan, from_end, unary, "tan"},
    {layer_kind::kAsin, from_end, unary, "asin"},
    {layer_kind::kAcos, from_end, unary, "acos"},
    {layer_kind::kAtan, from_end, unary, "atan"},
    {layer_kind::kSinh, from_end, unary, "sinh"},
    {layer_kind::kCosh, from_end, unary, "cosh"},
    {layer_kind::kTanh, from_end, unary, "tanh"},
    {layer_kind::kAsinh, from_end, inverse_sinh},
    {layer_kind::kAcosh, from_end, inverse_cosh},
    {layer_kind::kAtanh, from_end, unary, "atanh"},
    {layer_kind::kErf, from_end, unary, "erf"},
    {layer_kind::kGelu, from_end, gelu},
    {layer_kind::kEqual, from_end, binary, "equal"},
    {layer_kind::kNotEqual, from_end, binary, "not_equal"},
    {layer_kind::kLessThan, from_end, binary, "less"},
    {layer_kind::kLessEqual, from_end, binary, "less_equal"},
    {layer_kind::kGreaterThan, from_end, binary, "greater"},
    {layer_kind::kGreaterEqual, from_end, binary, "greater_equal"},
    {layer_kind::kLogicalOr, from_end, logical, "logical_or"},
    {layer_kind::kLogicalXor, from_end, logical, "logical_xor"},
    {layer_kind::kLogicalNot, from_end, logical, "logical_not"},
    {layer_kind::kLogicalAnd, from_end, logical, "logical_and"},
    {layer_kind::kModBroadcastable, from_end, binary, "mod"},
    {layer_kind::kMinBroadcastable, from_end, binary, "minimum"},
    {layer_kind::kMaxBroadcastable, from_end, binary, "maximum"},
    {layer_kind::kAddBroadcastable, from_end, binary, "add"},
    {layer_kind::kPowBroadcastable, from_end, binary, "pow"},
    {layer_kind::kDivideBroadcastable, from_end, binary, "real_div"},
    {layer_kind::kFloorDivBroadcastable, from_end, binary, "floor_div"},
    {layer_kind::kMultiplyBroadcastable, from_end, binary, "mul"},
    {layer_kind::kSubtractBroadcastable, from_end, binary, "sub"},
    {layer_kind::kWhereBroadcastable, from_end, where},
    {layer_kind::kClampedReLU, from_end, with_alpha_and_beta, "clamped_relu"},
};

}  // namespace

std::span<const LayerKind> elementwise_layers() { return kElementwiseLayers; }

}  // namespace russet::formats::nn
