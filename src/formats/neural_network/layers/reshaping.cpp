#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "ops/call.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// Reorders as many of the last axes as `order` names.
Blob permute_last(Layer& layer, const Blob& x, const Integers& order) {
  const auto count = static_cast<int>(order.size());
  require(count <= x.rank(), "it cannot reorder {} axes of the shape {}", count, x.shape);
  Integers axes(x.rank() - count);
  std::iota(axes.begin(), axes.end(), 0);
  for (const int64_t axis : order)
    axes.push_back(x.rank() - count + ops::normalize_axis(axis, count));
  return layer.graph.op("transpose", {{"x", x}, {"perm", axes}});
}

Results flatten(Layer& layer) {
  Blob x = layer.input();
  if (layer.params.integer(field::flatten::kMode) != field::flatten::kChannelFirst) {
    x = permute_last(layer, x, {1, 2, 0});
  }
  return layer.graph.reshape(x, Sizes(x, 0, x.rank() - 3).append({-1, 1, 1}));
}

Results reshape_planes(Layer& layer) {
  using enum field::reshape::Field;
  const Shape target(layer.params.integers(kTargetShape));
  require(target.rank() == 3 || target.rank() == 4, "its shape {} must have rank 3 or 4", target);
  Shape planes = target.slice(target.rank() - 3);
  Blob x = layer.input();
  const bool channels_last = layer.params.integer(kMode) != field::reshape::kChannelFirst;
  if (channels_last) {
    x = permute_last(layer, x, {1, 2, 0});
    planes = {planes[1], planes[2], planes[0]};
  }
  // A fourth size is the new length of the sequence. The batch stays.
  Sizes sizes(x, 0, std::max(x.rank() - 3, 0));
  if (target.rank() == 4 && (x.rank() == 5 || target[0] != 1)) {
    x = layer.graph.with_rank(x, 5);
    sizes = Sizes(target.slice(0, 1)).append(x, 1, 2);
  }
  const Blob y = layer.graph.reshape(x, sizes.append(planes));
  return channels_last ? permute_last(layer, y, {2, 0, 1}) : y;
}

/// The axes are those of [sequence, channels, height, width]. The batch stays where it is.
Results permute(Layer& layer) {
  Integers axes = layer.params.integers(field::permute::kAxis);
  if (axes.empty()) return layer.input();
  require(axes.size() == 4, "it must name 4 axes, not {}", axes.size());
  for (int64_t& axis : axes) {
    require(axis >= 0 && axis < 4, "it has no axis {}", axis);
    if (axis > 0) ++axis;
  }
  if (axes[0] == 0) {
    return permute_last(layer, layer.input(), {axes[1] - 2, axes[2] - 2, axes[3] - 2});
  }
  axes.insert(axes.begin() + 1, 1);
  return layer.graph.op("transpose",
                        {{"x", layer.graph.with_rank(layer.input(), 5)}, {"perm", axes}});
}

Results reorganize(Layer& layer) {
  using enum field::reorganize_data::Field;
  using enum field::reorganize_data::ReorganizationType;
  const int64_t mode = layer.params.integer(kMode);
  const char* op = enum_name(mode, {{kSpaceToDepth, "space_to_depth"},
                                    {kDepthToSpace, "depth_to_space"},
                                    {kPixelShuffle, "pixel_shuffle"}});
  const Operand block(mode == kPixelShuffle ? "upscale_factor" : "block_size",
                      layer.params.integer(kBlockSize));
  return layer.graph.as_nchw(layer.input(), [&](const Blob& x) {
    return layer.graph.op(op, {{"x", x}, block});
  });
}

/// Permutes the last axes only: an image has a batch axis that a network converted with a rank-3
/// input does not count.
Results transpose(Layer& layer) {
  return permute_last(layer, layer.input(), layer.params.integers(field::transpose::kAxes));
}

Results reshape_static(Layer& layer) {
  return layer.graph.reshape(layer.input(),
                             Shape(layer.params.integers(field::reshape_static::kTargetShape)));
}

Results reshape_like(Layer& layer) {
  return layer.graph.reshape(layer.input(), Sizes(layer.input(1)));
}

Results reshape_dynamic(Layer& layer) {
  return layer.graph.op("reshape",
                        {{"x", layer.input()}, {"shape", layer.graph.indices(layer.input(1))}});
}

Results flatten_to_2d(Layer& layer) {
  return layer.graph.op("flatten2d", {{"x", layer.input()},
                                      {"axis", layer.params.integer(field::flatten_to_2d::kAxis)}});
}

Results expand_dims(Layer& layer) {
  return layer.graph.op(
      "expand_dims",
      {{"x", layer.input()}, {"axes", layer.params.integers(field::expand_dims::kAxes)}});
}

/// A rank cannot depend on the inputs, so squeezing all leaves each flexible size in place.
Results squeeze(Layer& layer) {
  using enum field::squeeze::Field;
  const Blob& x = layer.input();
  Integers axes = layer.flag(kSqueezeAll) ? Integers() : layer.params.integers(kAxes);
  for (int axis = 0; layer.flag(kSqueezeAll) && axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) axes.push_back(axis);
  }
  return axes.empty() ? x : layer.graph.op("squeeze", {{"x", x}, {"axes", axes}});
}

Results sliding_windows(Layer& layer) {
  using enum field::sliding_windows::Field;
  return layer.graph.op("sliding_windows", {{"x", layer.input()},
                                            {"axis", layer.params.integer(kAxis)},
                                            {"size", layer.params.integer(kWindowSize)},
                                            {"stride", layer.params.integer(kStep)}});
}

Results concat(Layer& layer) {
  using enum field::concat::Field;
  const bool sequence = layer.flag(kSequenceConcat);
  for (Blob& x : layer.inputs) x = layer.graph.with_rank(x, sequence ? 5 : x.rank());
  return layer.graph.op("concat", {{"values", layer.inputs}, {"axis", sequence ? -5 : -3}});
}

Results concat_nd(Layer& layer) {
  using enum field::concat_nd::Field;
  return layer.graph.op("concat", {{"values", layer.inputs},
                                   {"axis", layer.params.integer(kAxis)},
                                   {"interleave", layer.flag(kInterleave)}});
}

Results stack(Layer& layer) {
  return layer.graph.op(
      "stack", {{"values", layer.inputs}, {"axis", layer.params.integer(field::stack::kAxis)}});
}

/// Without `sizes` the parts are equal, except that the first ones share the remainder.
Blobs split_along(Layer& layer, int64_t axis, Integers sizes) {
  const Blob& x = layer.input();
  const auto parts = static_cast<int64_t>(layer.output_count);
  require(parts > 0, "it has no outputs");
  if (parts == 1) return {x};
  if (sizes.empty() && x.size(axis) == Shape::kUnknown) {
    return layer.graph.op("split", {{"x", x}, {"num_splits", parts}, {"axis", axis}}, parts);
  }
  for (int64_t part = sizes.empty() ? 0 : parts; part < parts; ++part) {
    sizes.push_back(x.size(axis) / parts + (part < x.size(axis) % parts ? 1 : 0));
  }
  return layer.graph.op("split", {{"x", x}, {"split_sizes", sizes}, {"axis", axis}}, parts);
}

Results split(Layer& layer) { return split_along(layer, -3, {}); }

Results split_nd(Layer& layer) {
  using enum field::split_nd::Field;
  return split_along(layer, layer.params.integer(kAxis), layer.params.integers(kSplitSizes));
}

Results repeat_sequence(Layer& layer) {
  return layer.graph.op(
      "tile",
      {{"x", layer.input()},
       {"reps", Integers{layer.integer_or(field::sequence_repeat::kNRepetitions, 1), 1, 1, 1, 1}}});
}

/// As in NumPy, the counts are those of the last axes.
Results tile(Layer& layer) {
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  if (layer.inputs.size() == 1) {
    Integers counts = layer.params.integers(field::tile::kReps);
    while (std::ssize(counts) < x.rank()) counts.insert(counts.begin(), 1);
    return graph.op("tile", {{"x", x}, {"reps", counts}});
  }
  Blob counts = graph.indices(layer.input(1));
  if (counts.size(0) > 0 && counts.size(0) < x.rank()) {
    const Blob ones = graph.integers(Integers(x.rank() - counts.size(0), 1));
    counts = graph.op("concat", {{"values", Blobs{ones, counts}}, {"axis", 0}});
  }
  return graph.op("tile", {{"x", x}, {"reps", counts}});
}

Results pad_planes(Layer& layer) {
  using enum field::padding::Field;
  const char* mode = "constant";
  if (layer.params.has(kReflection)) mode = "reflect";
  if (layer.params.has(kReplication)) mode = "replicate";
  return layer.graph.op(
      "pad",
      {{"x", layer.input()},
       {"pad", borders_of(layer.params.message(kPaddingAmounts))},
       {"mode", mode},
       {"constant_val", layer.params.message(kConstant).fp32(field::padding_constant::kValue)}});
}

Results pad_constant(Layer& layer) {
  using enum field::constant_padding::Field;
  Graph& graph = layer.graph;
  const Blob& x = layer.input();
  Blob amounts = layer.inputs.size() > 1 ? graph.indices(layer.input(1))
                                         : graph.integers(layer.params.integers(kPadAmounts));
  if (layer.flag(kPadToGivenOutputSizeMode)) {
    Blobs sizes;
    for (int side = 0; side < 2 * x.rank(); ++side) {
      sizes.push_back(graph.vector_of(Sizes(x, side / 2, side / 2 + 1)));
    }
    const Blob present = graph.op("concat", {{"values", sizes}, {"axis", 0}});
    amounts =
        graph.op("maximum", {{"x", graph.op("sub", {{"x", amounts}, {"y", present}})}, {"y", 0}});
  }
  return graph.op("pad", {{"x", x}, {"pad", amounts}, {"constant_val", layer.params.fp32(kValue)}});
}

constexpr LayerKind kReshapingLayers[] = {
    {layer_kind::kPadding, from_end, pad_planes},
    {layer_kind::kReshape, from_end, reshape_planes},
    {layer_kind::kFlatten, from_end, flatten},
    {layer_kind::kPermute, from_end, permute},
    {layer_kind::kConcat, from_end, concat},
    {layer_kind::kSplit, from_end, split},
    {layer_kind::kSequenceRepeat, exact, repeat_sequence},
    {layer_kind::kReorganizeData, from_end, reorganize},
    {layer_kind::kTile, exact, tile},
    {layer_kind::kStack, exact, stack},
    {layer_kind::kSplitND, exact, split_nd},
    {layer_kind::kConcatND, exact, concat_nd},
    {layer_kind::kTranspose, exact, transpose},
    {layer_kind::kSlidingWindows, exact, sliding_windows},
    {layer_kind::kSqueeze, exact, squeeze},
    {layer_kind::kExpandDims, exact, expand_dims},
    {layer_kind::kFlattenTo2D, exact, flatten_to_2d},
    {layer_kind::kReshapeLike, exact, reshape_like},
    {layer_kind::kReshapeStatic, exact, reshape_static},
    {layer_kind::kReshapeDynamic, exact, reshape_dynamic},
    {layer_kind::kRankPreservingReshape, exact, reshape_static},
    {layer_kind::kConstantPad, exact, pad_constant},
};

}  // namespace

std::span<const LayerKind> reshaping_layers() { return kReshapingLayers; }

}  // namespace russet::formats::nn
