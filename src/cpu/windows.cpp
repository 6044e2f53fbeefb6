#include "cpu/windows.h"

#include <cstring>

#include "cpu/kernels/copy.h"
#include "ops/window.h"

namespace russet::cpu {
namespace {

/// The strides of steps that are each `step` long. One that is never taken has no stride, so that
/// no size in a file can make it overflow.
Shape scaled_strides(const Window& window, const Shape& strides, int64_t WindowAxis::*step,
                     int64_t WindowAxis::*count) {
  Shape scaled;
  for (const WindowAxis& axis : window) {
    scaled.push_back(axis.*count > 1 ? axis.*step * strides[2 + scaled.rank()] : 0);
  }
  return scaled;
}

Image read_image(ir::ValueId value, const Layout& layout, Lowering& plan) {
  Image image = {plan.read<float>(value, layout), layout.strides(plan.scope().shape(value))};
  while (image.strides.rank() < 5) image.strides.insert(2, 0);
  return image;
}

/// A few channels are read as well from planes, which is how images arrive.
Pixels pixels_for_product(const Lowering& plan, ir::ValueId x, const Convolution& conv) {
  const bool planar =
      conv.sliding.channels < 8 && plan.layout_of(x).matches({}, plan.scope().shape(x));
  return planar ? Pixels::planar : Pixels::spaced;
}

PlannedOffsets channels_and_taps(Lowering& plan, const Convolution& conv, const Image& image) {
  Shape shape = along_axes(conv.sliding.window, &WindowAxis::kernel);
  Shape strides = tap_strides(conv.sliding.window, image.strides);
  shape.insert(0, conv.weight[1]);
  strides.insert(0, image.strides[1]);
  return {plan, shape, strides};
}

}  // namespace

Convolution::Convolution(const ops::Call& call)
    : weight(call.shape("weight")),
      sliding{call.shape("x")[0], call.shape("x")[1], ops::sliding_window(call, weight.slice(2))},
      groups(call.integer("groups")),
      pixels(sliding.batch * volume(sliding.window, &WindowAxis::output)),
      depth(weight.slice(1).count()),
      flops(product_flops(pixels, weight.count())),
      layout(Layout::channels_last(weight.rank())) {}

int64_t image_pixels(const kernels::Sliding& sliding) {
  const bool is_image = sliding.window[1].input > 1 && sliding.window[2].input > 1;
  return is_image ? sliding.batch * volume(sliding.window, &WindowAxis::output) : 0;
}

Shape padded_shape(const kernels::Sliding& sliding) {
  Shape shape = {sliding.batch, sliding.channels};
  for (const WindowAxis& axis : sliding.window) shape.push_back(kernels::padded_size(axis));
  return shape;
}

PlannedOffsets window_starts(Lowering& plan, const kernels::Sliding& sliding,
                             const Shape& strides) {
  Shape shape = along_axes(sliding.window, &WindowAxis::output);
  Shape steps = scaled_strides(sliding.window, strides, &WindowAxis::stride, &WindowAxis::output);
  shape.insert(0, sliding.batch);
  steps.insert(0, strides[0]);
  return {plan, shape, steps};
}

Shape tap_strides(const Window& window, const Shape& strides) {
  return scaled_strides(window, strides, &WindowAxis::dilation, &WindowAxis::kernel);
}

Image padded_input(ir::ValueId x, const Convolution& conv, Pixels pixels, Lowering& plan) {
  const bool planar = pixels == Pixels::planar;
  const Image source = read_image(x, planar ? Layout() : conv.layout, plan);
  const Shape inner = ops::window_shape(5, conv.sliding.batch, conv.sliding.channels,
                                        conv.sliding.window, &WindowAxis::input);
  Shape outer = padded_shape(conv.sliding);
  if (outer == inner) return source;
  // Pixels that lie a multiple of 1 KiB apart would compete for the same sets of the cache.
  if (pixels == Pixels::spaced && outer[1] % 256 == 0) outer[1] += 16;
  const int64_t count = outer.count();
  const Out<float> padded = plan.scratch<float>(count);
  const Shape strides = (planar ? Layout() : Layout::channels_last(5)).strides(outer);
  int64_t corner = 0;
  for (int axis = 0; axis < 3; ++axis) {
    corner += conv.sliding.window[axis].pad_before * strides[axis + 2];
  }
  plan.emit([=](const Frame& frame) {
    std::memset(frame[padded], 0, count * sizeof(float));
    kernels::copy({frame[source.data], DType::fp32, inner, source.strides},
                  {frame[padded] + corner, DType::fp32, inner, strides}, frame.pool);
  });
  return {{padded.id}, strides};
}

PlannedWindows::PlannedWindows(Lowering& plan, ir::ValueId x, const Convolution& conv)
    : image_(padded_input(x, conv, pixels_for_product(plan, x, conv), plan)),
      group_stride_(conv.weight[1] * image_.strides[1]),
      rows_(window_starts(plan, conv.sliding, image_.strides)),
      depth_(channels_and_taps(plan, conv, image_)) {}

}  // namespace russet::cpu
