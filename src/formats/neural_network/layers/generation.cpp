#include <algorithm>

#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

Results load_constant_nd(Layer& layer) {
  using enum field::load_constant_nd::Field;
  return Weights(layer.params.message(kData), layer.shape(kShape)).build(layer.graph, "data");
}

Results load_constant(Layer& layer) {
  return layer.graph.with_rank(load_constant_nd(layer).blobs[0], 5);
}

Results get_shape(Layer& layer) { return layer.graph.vector_of(Sizes(layer.input())); }

// Most of these layers come in three forms, by where they find the shape of their result.

/// *Like layers: the shape of the last input.
Blob like_shape(Layer& layer, int /*field*/) {
  return layer.graph.vector_of(Sizes(layer.input(layer.inputs.size() - 1)));
}

/// *Static layers: a field.
Blob static_shape(Layer& layer, int field) {
  return layer.graph.vector_of(Sizes(layer.shape(field)));
}

/// *Dynamic layers: the values of the last input.
Blob dynamic_shape(Layer& layer, int /*field*/) {
  return layer.graph.indices(layer.input(layer.inputs.size() - 1));
}

using ShapeSource = Blob (*)(Layer&, int field);

template <ShapeSource shape>
Results fill(Layer& layer) {
  namespace fields = field::fill_static;
  return layer.graph.op("fill", {{"shape", shape(layer, fields::kTargetShape)},
                                 {"value", layer.params.fp32(fields::kValue)}});
}

template <ShapeSource shape>
Results broadcast(Layer& layer) {
  using enum field::broadcast_to_static::Field;
  const Blob ones =
      layer.graph.op("fill", {{"shape", shape(layer, kTargetShape)}, {"value", 1.0F}});
  return layer.graph.op("mul", {{"x", layer.input()}, {"y", ones}});
}

template <ShapeSource shape>
Results normal_or_uniform(Layer& layer) {
  using enum field::random_normal_like::Field;
  const bool normal = std::string_view(layer.op) == "random_normal";
  return layer.graph.op(layer.op,
                        {{"shape", shape(layer, field::random_normal_static::kOutputShape)},
                         {normal ? "mean" : "low", layer.params.fp32(kMean)},
                         {normal ? "stddev" : "high", layer.params.fp32(kStdDev)},
                         {"seed", layer.params.integer(kSeed)}});
}

template <ShapeSource shape>
Results bernoulli(Layer& layer) {
  using enum field::random_bernoulli_like::Field;
  return layer.graph.op("random_bernoulli",
                        {{"shape", shape(layer, field::random_bernoulli_static::kOutputShape)},
                         {"prob", layer.params.fp32(kProb)},
                         {"seed", layer.params.integer(kSeed)}});
}

Results categorical(Layer& layer) {
  using enum field::categorical_distribution::Field;
  Graph& graph = layer.graph;
  Blob logits = layer.input();
  if (!layer.flag(kIsLogits)) {
    logits = graph.op("log", {{"x", logits}, {"epsilon", layer.real_or(kEps, 1e-10F)}});
  }
  const float temperature = layer.real_or(kTemperature, 1);
  if (temperature != 1) logits = graph.op("real_div", {{"x", logits}, {"y", temperature}});
  return graph.op("random_categorical", {{"x", logits},
                                         {"size", layer.params.integer(kNumSamples)},
                                         {"seed", layer.params.integer(kSeed)}});
}

/// The static and the dynamic layer. Inputs override the fields.
Results range(Layer& layer) {
  namespace fields = field::range_static;
  const auto number = [&](size_t input, int field) {
    return input < layer.inputs.size() ? layer.graph.with_rank(layer.input(input), 0)
                                       : layer.graph.real(layer.params.fp32(field));
  };
  return layer.graph.op("range_1d", {{"end", number(0, fields::kEndValue)},
                                     {"start", number(1, fields::kStartValue)},
                                     {"step", number(2, fields::kStepSizeValue)}});
}

Results one_hot(Layer& layer) {
  using enum field::one_hot::Field;
  Graph& graph = layer.graph;
  const Operand size =
      layer.inputs.size() > 1
          ? Operand("one_hot_vector_size", graph.with_rank(graph.indices(layer.input(1)), 0))
          : Operand("one_hot_vector_size", layer.params.integer(kOneHotVectorSize));
  return graph.op("one_hot", {{"indices", graph.indices(layer.input())},
                              size,
                              {"axis", layer.params.integer(kAxis)},
                              {"on_value", layer.params.fp32(kOnValue)},
                              {"off_value", layer.params.fp32(kOffValue)}});
}

Blob band(Layer& layer, const Blob& x, int64_t lower, int64_t upper) {
  return layer.graph.op("band_part", {{"x", x}, {"lower", lower}, {"upper", upper}});
}

Results band_part(Layer& layer) {
  using enum field::matrix_band_part::Field;
  return band(layer, layer.input(), layer.params.integer(kNumLower),
              layer.params.integer(kNumUpper));
}

/// band_part always keeps the main diagonal, so a triangle without it is built as the complement of
/// a band.
Blob outside_band(Layer& layer, int64_t lower, int64_t upper) {
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  const Blob inside = band(layer, graph.fill(Sizes(x, x.rank() - 2, x.rank()), 1), lower, upper);
  return graph.op("select", {{"cond", graph.to_bool(inside)}, {"a", 0.0F}, {"b", x}});
}

int64_t diagonal_of(Layer& layer) {
  return std::max<int64_t>(layer.params.integer(field::lower_triangular::kK), INT32_MIN);
}

Results lower_triangle(Layer& layer) {
  const int64_t k = diagonal_of(layer);
  return k >= 0 ? band(layer, layer.input(), -1, k) : outside_band(layer, -k - 1, -1);
}

Results upper_triangle(Layer& layer) {
  const int64_t k = diagonal_of(layer);
  return k <= 0 ? band(layer, layer.input(), -k, -1) : outside_band(layer, -1, k - 1);
}

constexpr LayerKind kGenerationLayers[] = {
    {layer_kind::kLoadConstant, exact, load_constant},
    {layer_kind::kRangeStatic, exact, range},
    {layer_kind::kRangeDynamic, exact, range},
    {layer_kind::kGetShape, exact, get_shape},
    {layer_kind::kLoadConstantND, exact, load_constant_nd},
    {layer_kind::kFillLike, exact, fill<like_shape>},
    {layer_kind::kFillStatic, exact, fill<static_shape>},
    {layer_kind::kFillDynamic, exact, fill<dynamic_shape>},
    {layer_kind::kBroadcastToLike, exact, broadcast<like_shape>},
    {layer_kind::kBroadcastToStatic, exact, broadcast<static_shape>},
    {layer_kind::kBroadcastToDynamic, exact, broadcast<dynamic_shape>},
    {layer_kind::kRandomNormalLike, exact, normal_or_uniform<like_shape>, "random_normal"},
    {layer_kind::kRandomNormalStatic, exact, normal_or_uniform<static_shape>, "random_normal"},
    {layer_kind::kRandomNormalDynamic, exact, normal_or_uniform<dynamic_shape>, "random_normal"},
    {layer_kind::kRandomUniformLike, exact, normal_or_uniform<like_shape>, "random_uniform"},
    {layer_kind::kRandomUniformStatic, exact, normal_or_uniform<static_shape>, "random_uniform"},
    {layer_kind::kRandomUniformDynamic, exact, normal_or_uniform<dynamic_shape>, "random_uniform"},
    {layer_kind::kRandomBernoulliLike, exact, bernoulli<like_shape>},
    {layer_kind::kRandomBernoulliStatic, exact, bernoulli<static_shape>},
    {layer_kind::kRandomBernoulliDynamic, exact, bernoulli<dynamic_shape>},
    {layer_kind::kCategoricalDistribution, exact, categorical},
    {layer_kind::kMatrixBandPart, exact, band_part},
    {layer_kind::kLowerTriangular, exact, lower_triangle},
    {layer_kind::kUpperTriangular, exact, upper_triangle},
    {layer_kind::kOneHot, exact, one_hot},
};

}  // namespace

std::span<const LayerKind> generation_layers() { return kGenerationLayers; }

}  // namespace russet::formats::nn
