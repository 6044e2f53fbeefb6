#include "base/arithmetic.h"
#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// How a convolution or a pooling slides over its input.
struct Sliding {
  Integers kernel;
  Integers strides;
  Integers dilations;
  const char* pad_type = "custom";
  Integers pad;
  bool ceil_mode = false;
};

struct Filters {
  /// Of the weights, without the kernel.
  Shape channels;
  int64_t outputs;
  int64_t groups;
  bool transposed;
  int weights_field;
  std::optional<Blob> bias;
  /// The sizes of a transposed convolution's output, or nothing.
  Integers output_sizes;
};

void read_padding(Layer& layer, int valid_field, int same_field, Sliding& sliding) {
  using enum field::same_padding::SamePaddingMode;
  sliding.pad =
      borders_of(layer.params.message(valid_field).message(field::valid_padding::kPaddingAmounts));
  if (!layer.params.has(same_field)) return;
  const int64_t heavy_side =
      layer.params.message(same_field).integer(field::same_padding::kAsymmetryMode);
  sliding.pad_type =
      enum_name(heavy_side, {{kBottomRightHeavy, "same"}, {kTopLeftHeavy, "same_lower"}});
  if (heavy_side == kTopLeftHeavy) layer.graph.require_opset(ir::Opset::ios16);
}

/// 3D layers have a field for each axis, where 2D layers have a repeated one.
Integers integers_of(Layer& layer, std::initializer_list<int> fields) {
  Integers values;
  for (const int field : fields) values.push_back(layer.params.integer(field));
  return values;
}

void read_padding_3d(Layer& layer, int type_field, std::initializer_list<int> pad_fields,
                     Sliding& sliding) {
  using enum field::convolution_3d::PaddingType;
  sliding.pad_type = enum_name(layer.params.integer(type_field),
                               {{kCustom, "custom"}, {kValid, "valid"}, {kSame, "same"}});
  sliding.pad = integers_of(layer, pad_fields);
}

Blob convolve(Layer& layer, const Blob& x, const Filters& filters, const Sliding& sliding) {
  Graph& graph = layer.graph;
  Shape shape = filters.channels;
  shape.append(Shape(sliding.kernel));
  const Blob weight = layer.inputs.size() > 1 ? graph.with_rank(layer.input(1), shape.rank())
                                              : Weights(layer.params.message(filters.weights_field),
                                                        shape, filters.transposed ? 1 : 0)
                                                    .build(graph, "weight");
  // MIL's output_shape includes the batch, so it cannot be given where that is flexible.
  const bool sized = filters.transposed && !filters.output_sizes.empty();
  std::optional<Blob> output_shape;
  if (sized && x.size(0) != Shape::kUnknown) {
    Integers sizes = filters.output_sizes;
    sizes.insert(sizes.begin(), {x.size(0), filters.outputs});
    output_shape = graph.integers(sizes);
  }
  Blob y =
      graph.op(filters.transposed ? "conv_transpose" : "conv", {{"x", x},
                                                                {"weight", weight},
                                                                {"bias", filters.bias},
                                                                {"output_shape", output_shape},
                                                                {"strides", sliding.strides},
                                                                {"pad_type", sliding.pad_type},
                                                                {"pad", sliding.pad},
                                                                {"dilations", sliding.dilations},
                                                                {"groups", filters.groups}});
  if (sized && !output_shape && y.shape.slice(2) != Shape(filters.output_sizes)) {
    fail(ErrorCode::unsupported, "an ML Program cannot fix its output's size for a flexible batch");
  }
  return y;
}

struct FilterFields {
  int outputs;
  int groups;
  int has_bias;
  int weights;
  int bias;
};

Filters filters_of(Layer& layer, bool transposed, const FilterFields& fields) {
  Filters filters{.outputs = layer.params.integer(fields.outputs),
                  .groups = layer.integer_or(fields.groups, 1),
                  .transposed = transposed,
                  .weights_field = fields.weights};
  require(filters.groups > 0 && filters.outputs > 0, "it has {} channels in {} groups",
          filters.outputs, filters.groups);
  if (layer.flag(fields.has_bias)) {
    filters.bias = layer.dense(fields.bias, {filters.outputs}, "bias");
  }
  return filters;
}

/// The specification has a deconvolution ignore its padding if its output's shape is set, and its
/// dilation always. But Apple's converter writes all three, and its tests expect them to count. So
/// they do wherever they give that shape, or fall short of it by less than a stride.
void fit_to_output_shape(const Blob& x, const Integers& wanted, Sliding& sliding) {
  if (wanted.size() != 2 || x.size(-2) < 0 || x.size(-1) < 0) return;
  const auto unpadded = [&](int axis, int64_t dilation) {
    return checked_add(checked_mul(x.size(axis - 2) - 1, sliding.strides[axis]),
                       checked_mul(sliding.kernel[axis] - 1, dilation)) +
           1;
  };
  const auto gives_it = [&](int axis) {
    const int64_t padding = checked_add(sliding.pad[axis + axis], sliding.pad[axis + axis + 1]);
    const int64_t excess =
        checked_add(wanted[axis], padding) - unpadded(axis, sliding.dilations[axis]);
    return excess >= 0 && excess < sliding.strides[axis];
  };
  if (std::string_view(sliding.pad_type) != "custom" || (gives_it(0) && gives_it(1))) return;
  if (wanted[0] <= unpadded(0, 1) && wanted[1] <= unpadded(1, 1)) sliding.dilations = {1, 1};
  sliding.pad.clear();
  for (const int axis : {0, 1}) {
    const int64_t cut =
        std::max<int64_t>(unpadded(axis, sliding.dilations[axis]) - wanted[axis], 0);
    sliding.pad.insert(sliding.pad.end(), {cut / 2, cut - cut / 2});
  }
}

Results convolution(Layer& layer) {
  using enum field::convolution::Field;
  Sliding sliding{layer.pair_or(kKernelSize, 3), layer.pair_or(kStride, 1),
                  layer.pair_or(kDilationFactor, 1)};
  read_padding(layer, kValid, kSame, sliding);
  Filters filters = filters_of(layer, layer.flag(kIsDeconvolution),
                               {kOutputChannels, kNGroups, kHasBias, kWeights, kBias});
  const int64_t channels = layer.params.integer(kKernelChannels);
  filters.channels = filters.transposed ? Shape{channels, filters.outputs / filters.groups}
                                        : Shape{filters.outputs, channels};
  const Shape wanted = layer.shape(kOutputShape);
  filters.output_sizes = {wanted.begin(), wanted.end()};
  if (filters.transposed) fit_to_output_shape(layer.input(), filters.output_sizes, sliding);
  return layer.graph.as_nchw(layer.input(),
                             [&](const Blob& x) { return convolve(layer, x, filters, sliding); });
}

Results convolution_3d(Layer& layer) {
  using enum field::convolution_3d::Field;
  Sliding sliding{integers_of(layer, {kKernelDepth, kKernelHeight, kKernelWidth}),
                  integers_of(layer, {kStrideDepth, kStrideHeight, kStrideWidth}),
                  integers_of(layer, {kDilationDepth, kDilationHeight, kDilationWidth})};
  read_padding_3d(layer, kPaddingType,
                  {kCustomPaddingFront, kCustomPaddingBack, kCustomPaddingTop, kCustomPaddingBottom,
                   kCustomPaddingLeft, kCustomPaddingRight},
                  sliding);
  Filters filters = filters_of(layer, layer.flag(kIsDeconvolution),
                               {kOutputChannels, kNGroups, kHasBias, kWeights, kBias});
  const int64_t inputs = layer.params.integer(kInputChannels);
  filters.channels = filters.transposed ? Shape{inputs, filters.outputs / filters.groups}
                                        : Shape{filters.outputs, inputs / filters.groups};
  filters.output_sizes = layer.params.integers(kOutputShape);
  return convolve(layer, layer.input(), filters, sliding);
}

Blob pool(Layer& layer, const Blob& x, const Sliding& sliding, int exclude_padding_field) {
  using enum field::pooling::PoolingType;
  const int64_t type = layer.params.integer(field::pooling::kType);
  const std::string_view op =
      enum_name(type, {{kMax, "max_pool"}, {kAverage, "avg_pool"}, {kL2, "l2_pool"}});
  std::optional<Blob> exclude;
  if (op == "avg_pool") {
    const Tensor flag = Tensor::of({}, {layer.flag(exclude_padding_field)});
    exclude = layer.graph.constant(ir::Constant(flag), "exclude_padding");
  }
  return layer.graph.op(op, {{"x", x},
                             {"kernel_sizes", sliding.kernel},
                             {"strides", sliding.strides},
                             {"pad_type", sliding.pad_type},
                             {"pad", sliding.pad},
                             {"exclude_padding_from_average", exclude},
                             {"ceil_mode", sliding.ceil_mode}});
}

Blob pool_globally(Layer& layer, const Integers& axes) {
  using enum field::pooling::PoolingType;
  const char* op =
      enum_name(layer.params.integer(field::pooling::kType),
                {{kMax, "reduce_max"}, {kAverage, "reduce_mean"}, {kL2, "reduce_l2_norm"}});
  return layer.graph.op(op, {{"x", layer.input()}, {"axes", axes}, {"keep_dims", true}});
}

/// If either axis is padded, the layer drops a last window that starts past the input on both. The
/// op drops it only on an axis that is padded itself.
Blob drop_empty_windows(Graph& graph, const Blob& x, const Blob& y, const Sliding& sliding) {
  if (!sliding.ceil_mode || (sliding.pad[0] > 0) == (sliding.pad[2] > 0)) return y;
  const int axis = sliding.pad[0] > 0 ? 1 : 0;
  if (sliding.strides[axis] <= sliding.kernel[axis]) return y;
  if (x.size(axis - 2) == Shape::kUnknown) {
    fail(ErrorCode::unsupported, "an ML Program cannot drop its last window for a flexible size");
  }
  Integers sizes(4, -1);
  sizes[2 + axis] = ceil_div(x.size(axis - 2), sliding.strides[axis]);
  return graph.op("slice_by_size", {{"x", y}, {"begin", Integers(4, 0)}, {"size", sizes}});
}

Results pooling(Layer& layer) {
  using enum field::pooling::Field;
  if (layer.flag(kGlobalPooling)) return pool_globally(layer, {-2, -1});
  Sliding sliding{layer.pair_or(kKernelSize, 3), layer.pair_or(kStride, 1)};
  read_padding(layer, kValid, kSame, sliding);
  sliding.ceil_mode = layer.params.has(kIncludeLastPixel);
  const Integers amounts = layer.params.message(kIncludeLastPixel)
                               .integers(field::valid_complete_padding::kPaddingAmounts);
  if (amounts.size() == 2) sliding.pad = {amounts[0], amounts[0], amounts[1], amounts[1]};
  return layer.graph.as_nchw(layer.input(), [&](const Blob& x) {
    return drop_empty_windows(layer.graph, x, pool(layer, x, sliding, kAvgPoolExcludePadding),
                              sliding);
  });
}

Results pooling_3d(Layer& layer) {
  using enum field::pooling_3d::Field;
  Sliding sliding{integers_of(layer, {kKernelDepth, kKernelHeight, kKernelWidth}),
                  integers_of(layer, {kStrideDepth, kStrideHeight, kStrideWidth})};
  read_padding_3d(layer, kPaddingType,
                  {kCustomPaddingFront, kCustomPaddingBack, kCustomPaddingTop, kCustomPaddingBottom,
                   kCustomPaddingLeft, kCustomPaddingRight},
                  sliding);
  return pool(layer, layer.input(), sliding, kCountExcludePadding);
}

Results global_pooling_3d(Layer& layer) { return pool_globally(layer, {-3, -2, -1}); }

Results upsample(Layer& layer) {
  using enum field::upsample::Field;
  using enum field::upsample::LinearUpsampleMode;
  Graph& graph = layer.graph;
  Tensor factors = floats_of(layer.params, kFractionalScalingFactor);
  if (factors.count() != 2) factors = Tensor::of<int64_t>({2}, layer.pair_or(kScalingFactor, 1));
  factors = factors.as(DType::fp32);
  const Operand x("x", layer.input());
  const Operand height("scale_factor_height", factors.values<float>()[0]);
  const Operand width("scale_factor_width", factors.values<float>()[1]);
  if (layer.params.integer(kMode) == field::upsample::kNn) {
    return graph.op("upsample_nearest_neighbor", {x, height, width});
  }
  const int64_t grid = layer.params.integer(kLinearUpsampleMode);
  if (grid != kDefault) {
    return graph.op("upsample_bilinear",
                    {x, height, width, {"align_corners", grid == kAlignCornersTrue}});
  }
  graph.require_opset(ir::Opset::ios16);
  return graph.op("upsample_bilinear",
                  {x, height, width, {"align_corners", false}, {"half_pixel_centers", false}});
}

const char* sampling_mode(Layer& layer, int field) {
  using enum field::sampling_mode::Method;
  return enum_name(layer.params.message(field).integer(field::sampling_mode::kSamplingMethod),
                   {{kStrictAlignEndpointsMode, "STRICT_ALIGN_CORNERS"},
                    {kAlignEndpointsMode, "ALIGN_CORNERS"},
                    {kUpsampleMode, "DEFAULT"},
                    {kRoiAlignMode, "OFFSET_CORNERS"}});
}

Results resize_bilinear(Layer& layer) {
  using enum field::resize_bilinear::Field;
  const Integers size = layer.pair_or(kTargetSize, 1);
  return layer.graph.op("resize_bilinear", {{"x", layer.input()},
                                            {"target_size_height", size[0]},
                                            {"target_size_width", size[1]},
                                            {"sampling_mode", sampling_mode(layer, kMode)}});
}

Results crop_resize(Layer& layer) {
  using enum field::crop_resize::Field;
  using enum field::box_coordinates_mode::Coordinates;
  const Integers size = layer.pair_or(kTargetSize, 1);
  const char* box_mode = enum_name(
      layer.params.message(kBoxIndicesMode).integer(field::box_coordinates_mode::kBoxMode),
      {{kCornersHeightFirst, "CORNERS_HEIGHT_FIRST"},
       {kCornersWidthFirst, "CORNERS_WIDTH_FIRST"},
       {kCenterSizeHeightFirst, "CENTER_SIZE_HEIGHT_FIRST"},
       {kCenterSizeWidthFirst, "CENTER_SIZE_WIDTH_FIRST"}});
  return layer.graph.op("crop_resize",
                        {{"x", layer.graph.with_rank(layer.input(), 4)},
                         {"roi", layer.input(1)},
                         {"target_height", size[0]},
                         {"target_width", size[1]},
                         {"normalized_coordinates", layer.flag(kNormalizedCoordinates)},
                         {"spatial_scale", layer.real_or(kSpatialScale, 1)},
                         {"box_coordinate_mode", box_mode},
                         {"sampling_mode", sampling_mode(layer, kMode)}});
}

constexpr LayerKind kConvolutionLayers[] = {
    {layer_kind::kConvolution, from_end, convolution},
    {layer_kind::kPooling, from_end, pooling},
    {layer_kind::kUpsample, from_end, upsample},
    {layer_kind::kResizeBilinear, from_end, resize_bilinear},
    {layer_kind::kCropResize, exact, crop_resize},
    {layer_kind::kPooling3d, exact, pooling_3d},
    {layer_kind::kGlobalPooling3d, exact, global_pooling_3d},
    {layer_kind::kConvolution3d, exact, convolution_3d},
};

}  // namespace

std::span<const LayerKind> convolution_layers() { return kConvolutionLayers; }

}  // namespace russet::formats::nn
