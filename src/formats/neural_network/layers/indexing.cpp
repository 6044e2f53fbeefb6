#include <algorithm>

#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "ops/call.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// One flag for each axis. Those that are left out are false.
Tensor mask_of(Integers flags, int rank) {
  flags.resize(rank);
  return Tensor::of<int64_t>({rank}, flags).as(DType::boolean);
}

struct Slicing {
  Blob begin;
  Blob end;
  Integers strides;
  Integers begin_mask;
  Integers end_mask;
  Integers squeeze_mask;
};

Blob slice(Layer& layer, const Blob& x, Slicing slicing) {
  slicing.strides.resize(x.rank(), 1);
  return layer.graph.op("slice_by_index",
                        {{"x", x},
                         {"begin", slicing.begin},
                         {"end", slicing.end},
                         {"stride", slicing.strides},
                         {"begin_mask", mask_of(slicing.begin_mask, x.rank())},
                         {"end_mask", mask_of(slicing.end_mask, x.rank())},
                         {"squeeze_mask", mask_of(slicing.squeeze_mask, x.rank())}});
}

/// `begin` and `end` are int32 vectors of one element.
Blob slice_along(Layer& layer, const Blob& x, int64_t axis, const Blob& begin, const Blob& end,
                 int64_t stride = 1) {
  Graph& graph = layer.graph;
  const int chosen_axis = ops::normalize_axis(axis, x.rank());
  const auto for_each_axis = [&](const Blob& bound) {
    const std::optional<Tensor> known = graph.contents(bound);
    if (!known || known->count() != 1) {
      return graph.op("tile", {{"x", bound}, {"reps", Integers{x.rank()}}});
    }
    return graph.integers(Integers(x.rank(), known->values<int32_t>()[0]));
  };
  Integers whole(x.rank(), 1);
  Integers strides(x.rank(), 1);
  whole[chosen_axis] = 0;
  strides[chosen_axis] = stride;
  return slice(layer, x, {for_each_axis(begin), for_each_axis(end), strides, whole, whole});
}

/// An input that holds one index.
Blob index_input(Layer& layer, size_t input) {
  return layer.graph.reshape(layer.graph.indices(layer.input(input)), Shape{1});
}

Results slice_planes(Layer& layer) {
  using enum field::slice::Field;
  using enum field::slice::SliceAxis;
  const int64_t code = layer.params.integer(kAxis);
  require(code == kChannelAxis || code == kHeightAxis || code == kWidthAxis, "it has no axis {}",
          code);
  const int axis = code == kChannelAxis ? -3 : code == kHeightAxis ? -2 : -1;
  return slice_along(
      layer, layer.input(), axis, layer.graph.integers({layer.params.integer(kStartIndex)}),
      layer.graph.integers({layer.params.integer(kEndIndex)}), layer.integer_or(kStride, 1));
}

/// The static and the dynamic layer. Inputs after the first override the fields.
Results slice_nd(Layer& layer) {
  using enum field::slice_dynamic::Field;
  Graph& graph = layer.graph;
  const auto bound = [&](size_t input, int field) {
    return input < layer.inputs.size() ? graph.indices(layer.input(input))
                                       : graph.integers(layer.params.integers(field));
  };
  const auto setting = [&](size_t input, int field) {
    if (input >= layer.inputs.size()) return layer.params.integers(field);
    const Tensor values = layer.constant_input(input, "strides and masks").as(DType::int64);
    return Integers(values.values<int64_t>().begin(), values.values<int64_t>().end());
  };
  return slice(layer, layer.input(),
               {bound(1, field::slice_static::kBeginIds), bound(2, kEndIds), setting(3, kStrides),
                setting(4, kBeginMasks), setting(5, kEndMasks), setting(6, kSqueezeMasks)});
}

Results slice_by_size(Layer& layer) {
  using enum field::slice_by_size::Field;
  const Blob begin = index_input(layer, 1);
  const Blob end = layer.graph.op("add", {{"x", begin}, {"y", layer.params.integer(kSize)}});
  return slice_along(layer, layer.input(), layer.params.integer(kAxis), begin, end);
}

/// By borders, or to the size of a second input.
Results crop(Layer& layer) {
  using enum field::crop::Field;
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  if (layer.inputs.size() == 1) {
    const Integers borders = borders_of(layer.params.message(kCropAmounts));
    return graph.op("crop", {{"x", x},
                             {"crop_height", Integers{borders[0], borders[1]}},
                             {"crop_width", Integers{borders[2], borders[3]}}});
  }
  const Blob& like = layer.input(1);
  const Sizes sizes = Sizes(x, 0, x.rank() - 2).append(like, like.rank() - 2, like.rank());
  Integers begin = layer.pair_or(kOffset, 0);
  begin.insert(begin.begin(), x.rank() - 2, 0);
  return graph.op("slice_by_size", {{"x", x}, {"begin", begin}, {"size", graph.vector_of(sizes)}});
}

Results reverse(Layer& layer) {
  using enum field::reverse::Field;
  const Integers flags = layer.params.integers(kReverseDim);
  Integers axes;
  for (int64_t axis = 0; axis < std::ssize(flags); ++axis) {
    if (flags[axis] != 0) axes.push_back(axis);
  }
  if (axes.empty()) return layer.input();
  return layer.graph.op("reverse", {{"x", layer.input()}, {"axes", axes}});
}

Results reverse_sequence(Layer& layer) {
  using enum field::reverse_seq::Field;
  return layer.graph.op("reverse_sequence", {{"x", layer.input()},
                                             {"lengths", layer.graph.indices(layer.input(1))},
                                             {"seq_axis", layer.params.integer(kSequenceAxis)},
                                             {"batch_axis", layer.params.integer(kBatchAxis)}});
}

Results gather(Layer& layer) {
  return layer.graph.op(layer.op, {{"x", layer.input()},
                                   {"indices", layer.graph.indices(layer.input(1))},
                                   {"axis", layer.params.integer(field::gather::kAxis)}});
}

Results gather_nd(Layer& layer) {
  return layer.graph.op("gather_nd",
                        {{"x", layer.input()}, {"indices", layer.graph.indices(layer.input(1))}});
}

const char* scatter_mode(Layer& layer, int field) {
  using enum field::scatter::ScatterMode;
  return enum_name(layer.params.integer(field), {{kScatterUpdate, "update"},
                                                 {kScatterAdd, "add"},
                                                 {kScatterSub, "sub"},
                                                 {kScatterMul, "mul"},
                                                 {kScatterDiv, "div"},
                                                 {kScatterMax, "max"},
                                                 {kScatterMin, "min"}});
}

Results scatter(Layer& layer) {
  using enum field::scatter::Field;
  return layer.graph.op(layer.op, {{"data", layer.input()},
                                   {"indices", layer.graph.indices(layer.input(1))},
                                   {"updates", layer.input(2)},
                                   {"axis", layer.params.integer(kAxis)},
                                   {"mode", scatter_mode(layer, kMode)}});
}

Results scatter_nd(Layer& layer) {
  using enum field::scatter_nd::Field;
  return layer.graph.op("scatter_nd", {{"data", layer.input()},
                                       {"indices", layer.graph.indices(layer.input(1))},
                                       {"updates", layer.input(2)},
                                       {"mode", scatter_mode(layer, kMode)}});
}

Results where_non_zero(Layer& layer) { return layer.graph.op("non_zero", {{"x", layer.input()}}); }

Blob sorted_indices(Layer& layer, int64_t axis, bool ascending) {
  return layer.graph.op("argsort",
                        {{"x", layer.input()}, {"axis", axis}, {"ascending", ascending}});
}

Results argsort(Layer& layer) {
  using enum field::arg_sort::Field;
  return sorted_indices(layer, layer.params.integer(kAxis), !layer.flag(kDescending));
}

Results top_k(Layer& layer) {
  using enum field::top_k::Field;
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  const int64_t axis = layer.params.integer(kAxis);
  if (layer.inputs.size() == 1) {
    return graph.op("topk",
                    {{"x", x},
                     {"k", layer.params.integer(kK)},
                     {"axis", axis},
                     {"ascending", layer.flag(kUseBottomK)}},
                    2);
  }
  // MIL's k is a constant, so a k that is an input needs a full sort and a slice.
  const Blob indices = slice_along(layer, sorted_indices(layer, axis, layer.flag(kUseBottomK)),
                                   axis, graph.integers({0}), index_input(layer, 1));
  return Blobs{graph.op("gather_along_axis", {{"x", x}, {"indices", indices}, {"axis", axis}}),
               indices};
}

/// Inputs after the first two override the fields.
Results suppression(Layer& layer) {
  using enum field::non_maximum_suppression_layer_params::Field;
  const auto setting = [&](size_t input, const Tensor& field) {
    if (input >= layer.inputs.size()) return field;
    return layer.constant_input(input, "thresholds and limit").as(field.dtype()).reshaped({});
  };
  const auto limit =
      static_cast<int32_t>(std::min<uint64_t>(layer.params.integer(kMaxBoxes), INT32_MAX));
  return layer.graph.op(
      "non_maximum_suppression",
      {{"boxes", layer.input(0)},
       {"scores", layer.input(1)},
       {"iou_threshold", setting(2, Tensor::of({}, {layer.params.fp32(kIouThreshold)}))},
       {"score_threshold", setting(3, Tensor::of({}, {layer.params.fp32(kScoreThreshold)}))},
       {"max_boxes", setting(4, Tensor::of({}, {limit}))},
       {"per_class_suppression", layer.flag(kPerClassSuppression)}},
      4);
}

constexpr LayerKind kIndexingLayers[] = {
    {layer_kind::kCrop, from_end, crop},
    {layer_kind::kSlice, from_end, slice_planes},
    {layer_kind::kGather, exact, gather, "gather"},
    {layer_kind::kScatter, exact, scatter, "scatter"},
    {layer_kind::kGatherND, exact, gather_nd},
    {layer_kind::kScatterND, exact, scatter_nd},
    {layer_kind::kGatherAlongAxis, exact, gather, "gather_along_axis"},
    {layer_kind::kScatterAlongAxis, exact, scatter, "scatter_along_axis"},
    {layer_kind::kReverse, exact, reverse},
    {layer_kind::kReverseSeq, exact, reverse_sequence},
    {layer_kind::kSliceStatic, exact, slice_nd},
    {layer_kind::kSliceDynamic, exact, slice_nd},
    {layer_kind::kTopK, exact, top_k},
    {layer_kind::kWhereNonZero, exact, where_non_zero},
    {layer_kind::kNonMaximumSuppression, exact, suppression},
    {layer_kind::kArgSort, exact, argsort},
    {layer_kind::kSliceBySize, exact, slice_by_size},
};

}  // namespace

std::span<const LayerKind> indexing_layers() { return kIndexingLayers; }

}  // namespace russet::formats::nn
