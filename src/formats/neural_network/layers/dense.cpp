#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// The sizes and fields of a layer that holds a matrix of [outputs, inputs], and perhaps a bias.
struct Matrix {
  int inputs_field;
  int outputs_field;
  int has_bias_field;
  int weights_field;
  int bias_field;

  Shape shape(Layer& layer) const {
    const Shape sizes = {layer.params.integer(outputs_field), layer.params.integer(inputs_field)};
    require(sizes[0] > 0 && sizes[1] > 0, "it has {} inputs and {} outputs", sizes[1], sizes[0]);
    return sizes;
  }
  Weights weights(Layer& layer) const {
    return {layer.params.message(weights_field), shape(layer)};
  }
  std::optional<Blob> bias(Layer& layer) const {
    if (!layer.flag(has_bias_field)) return std::nullopt;
    return layer.dense(bias_field, shape(layer).slice(0, 1), "bias");
  }
};

Blob linear(Layer& layer, const Matrix& matrix, const Blob& x) {
  Graph& graph = layer.graph;
  const Blob weight = matrix.weights(layer).build(graph, "weight");
  std::optional<Blob> bias = matrix.bias(layer);
  if (!bias) bias = graph.constant(ir::Constant(Tensor(DType::fp32, {weight.size(0)})), "bias");
  // coremltools takes a rank of at most 3.
  const Blob rows = x.rank() > 3 ? graph.reshape(x, Shape{-1, weight.size(1)}) : x;
  Blob y = graph.op("linear", {{"x", rows}, {"weight", weight}, {"bias", bias}});
  if (x.rank() <= 3) return y;
  return graph.reshape(y, Sizes(x, 0, x.rank() - 1).append({weight.size(0)}));
}

/// From rank 4 up, the last three axes hold the inputs, and the outputs lie along the first of
/// them.
Results inner_product(Layer& layer) {
  using enum field::inner_product::Field;
  const Matrix matrix = {kInputChannels, kOutputChannels, kHasBias, kWeights, kBias};
  const Blob& x = layer.input();
  if (x.rank() <= 3) return linear(layer, matrix, x);
  const Shape shape = matrix.shape(layer);
  const Blob y = linear(layer, matrix, layer.graph.reshape(x, Shape{-1, shape[1]}));
  return layer.graph.reshape(y, Sizes(x, 0, x.rank() - 3).append({shape[0], 1, 1}));
}

/// Looks up indices whose last `unit_axes` axes have size 1. The vectors lie along the first of
/// these.
Blob embed(Layer& layer, const Matrix& matrix, int unit_axes) {
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  const Blob table = matrix.weights(layer).transposed().build(graph, "weight");
  const Blob indices = graph.reshape(graph.indices(x), Shape{-1});
  Blob y = graph.op("gather", {{"x", table}, {"indices", indices}});
  if (const auto bias = matrix.bias(layer)) y = graph.op("add", {{"x", y}, {"y", bias}});
  return graph.reshape(y, Sizes(x, 0, x.rank() - unit_axes)
                              .append({table.size(1)})
                              .append(Shape::filled(unit_axes - 1, 1)));
}

Results embedding(Layer& layer) {
  using enum field::embedding::Field;
  return embed(layer, {kInputDim, kOutputChannels, kHasBias, kWeights, kBias}, 3);
}

Results embedding_nd(Layer& layer) {
  using enum field::embedding_nd::Field;
  return embed(layer, {kVocabSize, kEmbeddingSize, kHasBias, kWeights, kBias}, 1);
}

Results batched_matmul(Layer& layer) {
  using enum field::batched_matmul::Field;
  const Matrix matrix = {kWeightMatrixFirstDimension, kWeightMatrixSecondDimension, kHasBias,
                         kWeights, kBias};
  if (layer.inputs.size() == 1) return linear(layer, matrix, layer.input());
  Graph& graph = layer.graph;
  const Blob a = graph.with_rank(layer.input(0), std::max(layer.input(0).rank(), 2));
  Blob b = layer.input(1);
  if (b.rank() == 1) b = graph.reshape(b, Shape{b.size(0), 1});
  return graph.op("matmul", {{"x", a},
                             {"y", b},
                             {"transpose_x", layer.flag(kTransposeA)},
                             {"transpose_y", layer.flag(kTransposeB)}});
}

Results dot_product(Layer& layer) {
  using enum field::dot_product::Field;
  Graph& graph = layer.graph;
  const auto along_channels = [&](const char* op, const Blob& x) {
    return graph.op(op, {{"x", x}, {"axes", Integers{-3}}, {"keep_dims", true}});
  };
  Blob y =
      along_channels("reduce_sum", graph.op("mul", {{"x", layer.input()}, {"y", layer.input(1)}}));
  if (!layer.flag(kCosineSimilarity)) return y;
  for (const Blob& x : layer.inputs) {
    y = graph.op("real_div", {{"x", y}, {"y", along_channels("reduce_l2_norm", x)}});
  }
  return y;
}

constexpr LayerKind kDenseLayers[] = {
    {layer_kind::kInnerProduct, from_end, inner_product},
    {layer_kind::kEmbedding, from_end, embedding},
    {layer_kind::kDot, from_end, dot_product},
    {layer_kind::kEmbeddingND, exact, embedding_nd},
    {layer_kind::kBatchedMatmul, exact, batched_matmul},
};

}  // namespace

std::span<const LayerKind> dense_layers() { return kDenseLayers; }

}  // namespace russet::formats::nn
