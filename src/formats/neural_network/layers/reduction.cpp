#include <numeric>

#include "base/fail.h"
#include "formats/neural_network/layer.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// The last `count` axes.
Integers last_axes(int count) {
  Integers axes(count);
  std::iota(axes.begin(), axes.end(), -count);
  return axes;
}

Blob reduce_over(Layer& layer, const char* op, const Blob& x, const Integers& axes) {
  return layer.graph.op(op, {{"x", x}, {"axes", axes}, {"keep_dims", true}});
}

Results reduce_planes(Layer& layer) {
  using enum field::reduce::Field;
  using enum field::reduce::ReduceOperation;
  using enum field::reduce::ReduceAxis;
  const int64_t mode = layer.params.integer(kMode);
  const char* op = enum_name(mode, {{kSum, "reduce_sum"},
                                    {kAvg, "reduce_mean"},
                                    {kProd, "reduce_prod"},
                                    {kLogsum, "reduce_sum"},
                                    {kSumsquare, "reduce_sum_square"},
                                    {kL1, "reduce_l1_norm"},
                                    {kL2, "reduce_l2_norm"},
                                    {kMax, "reduce_max"},
                                    {kMin, "reduce_min"},
                                    {kArgmax, "reduce_argmax"}});
  Integers axes;
  for (const char axis :
       std::string_view(enum_name(layer.params.integer(kAxis),
                                  {{kChw, "CHW"}, {kHw, "HW"}, {kC, "C"}, {kH, "H"}, {kW, "W"}}))) {
    axes.push_back(axis == 'C' ? -3 : axis == 'H' ? -2 : -1);
  }
  Blob x = layer.input();
  if (mode == kArgmax) {
    require(axes.size() == 1, "argmax takes one axis, not {}", axes.size());
    return layer.graph.op(op, {{"x", x}, {"axis", axes[0]}, {"keep_dims", true}});
  }
  if (mode == kLogsum) {
    x = layer.graph.op("log", {{"x", x}, {"epsilon", layer.real_or(kEpsilon, 1e-6F)}});
  }
  return reduce_over(layer, op, x, axes);
}

Results reduce(Layer& layer) {
  using enum field::reduce_sum::Field;
  const Blob& x = layer.input();
  Integers axes = layer.params.integers(kAxes);
  if (layer.flag(kReduceAll) || axes.empty()) axes = last_axes(x.rank());
  return layer.graph.op(layer.op, {{"x", x}, {"axes", axes}, {"keep_dims", layer.flag(kKeepDims)}});
}

Results argmax_or_argmin(Layer& layer) {
  using enum field::arg_max::Field;
  return layer.graph.op(layer.op, {{"x", layer.input()},
                                   {"axis", layer.params.integer(kAxis)},
                                   {"keep_dims", !layer.flag(kRemoveDim)}});
}

Results cumsum(Layer& layer) {
  using enum field::cum_sum::Field;
  Graph& graph = layer.graph;
  const auto along = [&](int64_t axis) {
    return graph.op("cumsum", {{"x", layer.input()},
                               {"axis", axis},
                               {"exclusive", layer.flag(kExcludeFinalSum)},
                               {"reverse", layer.flag(kReverse)}});
  };
  if (layer.inputs.size() == 1) return along(layer.params.integer(kAxis));
  // MIL's axis is a constant, so for an axis that is an input, sum along each axis and select one.
  const int rank = layer.input().rank();
  const Blob wanted = graph.op(
      "mod",
      {{"x", graph.op("add", {{"x", graph.indices(layer.input(1))}, {"y", rank}})}, {"y", rank}});
  Blob y = along(0);
  for (int axis = 1; axis < rank; ++axis) {
    const Blob is_wanted = graph.op("equal", {{"x", wanted}, {"y", axis}});
    y = graph.op("select", {{"cond", is_wanted}, {"a", along(axis)}, {"b", y}});
  }
  return y;
}

Results softmax(Layer& layer) {
  return layer.graph.op("softmax", {{"x", layer.input()}, {"axis", -3}});
}

Results softmax_nd(Layer& layer) {
  using enum field::softmax_nd::Field;
  return layer.graph.op("softmax", {{"x", layer.input()}, {"axis", layer.params.integer(kAxis)}});
}

Blob centred(Layer& layer, const Blob& x, const Integers& axes) {
  return layer.graph.op("sub", {{"x", x}, {"y", reduce_over(layer, "reduce_mean", x, axes)}});
}

/// A mean of 0 and a variance of 1 over `axes`.
Blob standardized(Layer& layer, const Blob& x, const Integers& axes, float epsilon) {
  Graph& graph = layer.graph;
  const Blob y = centred(layer, x, axes);
  const Blob variance = reduce_over(layer, "reduce_mean", graph.op("square", {{"x", y}}), axes);
  return graph.op("mul",
                  {{"x", y}, {"y", graph.op("rsqrt", {{"x", variance}, {"epsilon", epsilon}})}});
}

Results batch_norm(Layer& layer) {
  using enum field::batchnorm::Field;
  Graph& graph = layer.graph;
  const Shape channels = {layer.params.integer(kChannels)};
  const float epsilon = layer.real_or(kEpsilon, 1e-5F);
  const Blob gamma = layer.dense(kGamma, channels, "gamma");
  const Blob beta = layer.dense(kBeta, channels, "beta");
  return graph.as_nchw(layer.input(), [&](const Blob& x) {
    if (!layer.flag(kComputeMeanVar)) {
      return graph.op("batch_norm", {{"x", x},
                                     {"mean", layer.dense(kMean, channels, "mean")},
                                     {"variance", layer.dense(kVariance, channels, "variance")},
                                     {"gamma", gamma},
                                     {"beta", beta},
                                     {"epsilon", epsilon}});
    }
    if (layer.flag(kInstanceNormalization)) {
      return graph.op("instance_norm",
                      {{"x", x}, {"gamma", gamma}, {"beta", beta}, {"epsilon", epsilon}});
    }
    const Shape planes = {channels[0], 1, 1};
    const Blob y = graph.op("mul", {{"x", standardized(layer, x, {0, 2, 3}, epsilon)},
                                    {"y", graph.reshape(gamma, planes)}});
    return graph.op("add", {{"x", y}, {"y", graph.reshape(beta, planes)}});
  });
}

Results mean_variance_norm(Layer& layer) {
  using enum field::mean_variance_normalize::Field;
  const Integers axes = last_axes(layer.flag(kAcrossChannels) ? 3 : 2);
  if (!layer.flag(kNormalizeVariance)) return centred(layer, layer.input(), axes);
  return layer.graph.op(
      "layer_norm",
      {{"x", layer.input()}, {"axes", axes}, {"epsilon", layer.real_or(kEpsilon, 1e-6F)}});
}

Results layer_norm(Layer& layer) {
  using enum field::layer_normalization::Field;
  const Shape shape = layer.shape(kNormalizedShape);
  return layer.graph.op("layer_norm", {{"x", layer.input()},
                                       {"axes", last_axes(shape.rank())},
                                       {"gamma", layer.dense(kGamma, shape, "gamma")},
                                       {"beta", layer.dense(kBeta, shape, "beta")},
                                       {"epsilon", layer.params.fp32(kEps)}});
}

Results l2_norm(Layer& layer) {
  using enum field::l2_normalize::Field;
  return layer.graph.op("l2_norm",
                        {{"x", layer.input()}, {"epsilon", layer.real_or(kEpsilon, 1e-6F)}});
}

Results local_response_norm(Layer& layer) {
  using enum field::lrn::Field;
  return layer.graph.as_nchw(layer.input(), [&](const Blob& x) {
    return layer.graph.op("local_response_norm", {{"x", x},
                                                  {"size", layer.params.integer(kLocalSize)},
                                                  {"alpha", layer.params.fp32(kAlpha)},
                                                  {"beta", layer.params.fp32(kBeta)},
                                                  {"k", layer.real_or(kK, 1)}});
  });
}

constexpr LayerKind kReductionLayers[] = {
    {layer_kind::kBatchnorm, from_end, batch_norm},
    {layer_kind::kMvn, from_end, mean_variance_norm},
    {layer_kind::kL2normalize, from_end, l2_norm},
    {layer_kind::kSoftmax, from_end, softmax},
    {layer_kind::kLrn, from_end, local_response_norm},
    {layer_kind::kReduce, from_end, reduce_planes},
    {layer_kind::kSoftmaxND, exact, softmax_nd},
    {layer_kind::kArgMin, exact, argmax_or_argmin, "reduce_argmin"},
    {layer_kind::kArgMax, exact, argmax_or_argmin, "reduce_argmax"},
    {layer_kind::kReduceL1, exact, reduce, "reduce_l1_norm"},
    {layer_kind::kReduceL2, exact, reduce, "reduce_l2_norm"},
    {layer_kind::kReduceMax, exact, reduce, "reduce_max"},
    {layer_kind::kReduceMin, exact, reduce, "reduce_min"},
    {layer_kind::kReduceSum, exact, reduce, "reduce_sum"},
    {layer_kind::kReduceProd, exact, reduce, "reduce_prod"},
    {layer_kind::kReduceMean, exact, reduce, "reduce_mean"},
    {layer_kind::kReduceLogSum, exact, reduce, "reduce_log_sum"},
    {layer_kind::kReduceSumSquare, exact, reduce, "reduce_sum_square"},
    {layer_kind::kReduceLogSumExp, exact, reduce, "reduce_log_sum_exp"},
    {layer_kind::kLayerNormalization, exact, layer_norm},
    {layer_kind::kCumSum, exact, cumsum},
};

}  // namespace

std::span<const LayerKind> reduction_layers() { return kReductionLayers; }

}  // namespace russet::formats::nn
