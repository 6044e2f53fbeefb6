#include "cpu/windows.h"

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

}  // namespace russet::cpu
