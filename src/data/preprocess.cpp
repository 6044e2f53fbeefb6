#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "base/fail.h"
#include "base/half.h"
#include "data/inputs.h"
#include "data/resize.h"
#include "ir/image.h"
#include "russet/samples.h"

namespace russet {
namespace data {
namespace {

/// The positions of an image's axes in an input's shape.
struct ImageLayout {
  int64_t channels = 1;
  /// The width's axis is the next one.
  int height_axis = 0;
  bool channels_first = false;
};

ImageLayout layout_of(const FeatureDescription& input) {
  const Shape& shape = input.shape;
  const int rank = shape.rank();
  const auto could_be_channels = [&](int axis) {
    return axis >= 0 && (shape[axis] == 1 || shape[axis] == 3);
  };
  if (input.kind == FeatureKind::image && rank == 2) {
    return {ir::channels_of(input.color_space), 0, false};
  }
  if (rank == 2 && shape[0] > 1) return {1, 0, true};
  if (could_be_channels(rank - 3)) return {shape[rank - 3], rank - 2, true};
  if (rank >= 3 && could_be_channels(rank - 1)) return {shape.back(), rank - 3, false};
  fail(ErrorCode::bad_data,
       "an image cannot fill the input '{}' of shape {}; give the samples as .npy or .npz",
       input.name, shape);
}

/// Takes an array that was given for an image input as [height, width, channels].
Tensor array_as_pixels(const Tensor& array, const FeatureDescription& input) {
  Shape shape = array.shape();
  if (shape.rank() == 4 && shape[0] == 1) shape.erase(0);
  if (shape.rank() == 2) shape.push_back(1);
  if (shape.rank() != 3 || shape[2] > 4) {
    fail(ErrorCode::bad_data,
         "the image '{}' is an array of shape {}, but must be [height, width, channels]",
         input.name, array.shape());
  }
  return array.reshaped(shape);
}

/// As uint8, or as fp32 if `input` takes fractional grey values.
Tensor with_pixel_type(const Tensor& pixels, const FeatureDescription& input) {
  if (pixels.dtype() == DType::uint8) return pixels;
  Tensor floats = pixels.as(DType::fp32);
  const bool takes_floats =
      input.kind != FeatureKind::image || input.color_space == ColorSpace::grey_fp16;
  if (takes_floats && pixels.shape()[2] == 1) return floats;
  for (const float value : floats.values<float>()) {
    if (value < 0 || value > 255 || value != std::floor(value)) {
      fail(ErrorCode::bad_data, "the image '{}' holds {}; pixels are whole numbers from 0 to 255",
           input.name, value);
    }
  }
  return pixels.as(DType::uint8);
}

/// Drops alpha, and turns grey to colour or colour to grey.
Tensor with_channels(const Tensor& pixels, int64_t channels) {
  TensorView view = pixels.view();
  const int64_t given = view.shape[2];
  if (given == channels) return pixels;
  view.shape[2] = channels;
  if (given < 3) view.strides[2] = 0;
  if (given < 3 || channels == 3) return Tensor::copy_of(view);

  Tensor grey(DType::uint8, view.shape);
  const uint8_t* rgb = pixels.values<uint8_t>().data();
  for (uint8_t& luma : grey.mutable_values<uint8_t>()) {
    // ITU-R BT.601's weights, in 16 bits.
    luma = static_cast<uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
    rgb += given;
  }
  return grey;
}

Tensor with_size(const Tensor& pixels, const FeatureDescription& input, int axis, Resize how) {
  const int64_t height = input.shape[axis];
  const int64_t width = input.shape[axis + 1];
  const Shape& shape = pixels.shape();
  if (shape[0] == height && shape[1] == width) return pixels;
  if (how != Resize::none && height > 0 && width > 0) return resize(pixels, height, width, how);
  if (!is_fixed(input, axis) || !is_fixed(input, axis + 1)) return pixels;
  fail(ErrorCode::bad_data,
       "the image is {} x {}, but the input '{}' takes {} x {}; say how to fit it with --resize "
       "(stretch, crop, pad or center)",
       shape[1], shape[0], input.name, width, height);
}

Tensor normalized(const Tensor& pixels, const FeatureDescription& input, const ImageLayout& layout,
                  const ImageOptions& options) {
  if (!options.mean && !options.std) {
    fail(ErrorCode::bad_data,
         "the input '{}' is an array, so give the --mean and --std that the model was trained with "
         "(--mean 0 --std 1 gives values from 0 to 1)",
         input.name);
  }
  const std::array<float, 3> mean = options.mean.value_or(std::array{0.0F, 0.0F, 0.0F});
  const std::array<float, 3> deviation = options.std.value_or(std::array{1.0F, 1.0F, 1.0F});
  for (int i = 0; i < 3; ++i) {
    if (!std::isfinite(mean[i]) || !std::isnormal(deviation[i])) {
      fail(ErrorCode::bad_argument, "--mean and --std must be finite, and --std must not be 0");
    }
    if (layout.channels == 1 && (mean[i] != mean[0] || deviation[i] != deviation[0])) {
      fail(ErrorCode::bad_argument, "the input '{}' is grey, so --mean and --std take one number",
           input.name);
    }
  }

  Tensor result(DType::fp32, pixels.shape());
  convert(pixels.view(), result.mutable_view());
  int64_t channel = 0;
  for (float& value : result.mutable_values<float>()) {
    value = (value / 255 - mean[channel]) / deviation[channel];
    if (!is_float(input.dtype)) value = std::round(value);
    if (++channel == layout.channels) channel = 0;
  }
  if (!layout.channels_first) return result;
  const Shape& shape = result.shape();
  return Tensor::copy_of({result.view().data,
                          DType::fp32,
                          {shape[2], shape[0], shape[1]},
                          {1, shape[1] * shape[2], shape[2]}});
}

Feature preprocess_image(const Tensor& given, const FeatureDescription& input,
                         const ImageOptions& options, std::optional<Frame>& frame) {
  const ImageLayout layout = layout_of(input);
  Tensor pixels = array_as_pixels(given, input);
  if (pixels.count() == 0) fail(ErrorCode::bad_data, "the image '{}' has no pixels", input.name);
  pixels = with_channels(with_pixel_type(pixels, input), layout.channels);
  const Shape own = pixels.shape();
  pixels = with_size(pixels, input, layout.height_axis, options.resize);
  if (!frame) frame = frame_of(own, pixels.shape()[0], pixels.shape()[1], options.resize);
  if (input.kind == FeatureKind::image) return Image{pixels};
  return normalized(pixels, input, layout, options);
}

void name_unnamed_input(Features& values, const Interface& interface) {
  if (values.size() != 1 || !is_unnamed(values.begin()->first, interface)) return;
  const FeatureDescription* input = find_input({}, interface);
  if (input == nullptr) {
    fail(ErrorCode::bad_data,
         "the sample is one unnamed value, but the model has {} inputs; give them by name, as with "
         "numpy.savez(path, **inputs)",
         interface.inputs.size());
  }
  Feature value = std::move(values.begin()->second);
  values = {{input->name, std::move(value)}};
}

bool has_nan(const Tensor& tensor) {
  const auto any = [](const auto& values, const auto& widen) {
    return std::any_of(values.begin(), values.end(), [&](auto x) { return std::isnan(widen(x)); });
  };
  const auto same = [](auto x) { return x; };
  switch (tensor.dtype()) {
    case DType::fp16: return any(tensor.values<Half>(), to_float);
    case DType::fp32: return any(tensor.values<float>(), same);
    case DType::fp64: return any(tensor.values<double>(), same);
    default: return false;
  }
}

void preprocess_inputs(Sample& sample, const Interface& interface, const ImageOptions& options) {
  Features& values = sample.inputs;
  name_unnamed_input(values, interface);
  follow_renamed_inputs(values, interface);
  bool normalization_unused = options.mean || options.std;
  for (auto& [name, value] : values) {
    const auto* image = std::get_if<Image>(&value);
    const Tensor* tensor = image != nullptr ? &image->pixels : std::get_if<Tensor>(&value);
    if (tensor != nullptr && !interface.takes_missing_values && has_nan(*tensor)) {
      fail(ErrorCode::bad_data, "the input '{}' holds NaN; mend or remove the sample", name);
    }
    // Unknown names and values of the wrong kind are left for the model to refuse.
    const FeatureDescription* input = find_input(name, interface);
    if (input == nullptr || tensor == nullptr) continue;
    if (input->kind != FeatureKind::image && image == nullptr) continue;
    if (input->kind != FeatureKind::image) normalization_unused = false;
    value = preprocess_image(*tensor, *input, options, sample.frame);
  }
  if (normalization_unused) {
    fail(ErrorCode::bad_argument,
         "--mean and --std apply only to images that fill an array input; leave them out");
  }
}

}  // namespace
}  // namespace data

void fit_sample(Sample& sample, const Interface& interface, const ImageOptions& options) {
  at_place({.file = sample.name}, [&] { data::preprocess_inputs(sample, interface, options); });
}

}  // namespace russet
