#include "base/fail.h"
#include "cpu/bindings.h"
#include "cpu/depthwise.h"
#include "cpu/epilogues.h"
#include "cpu/integer_products.h"
#include "cpu/windows.h"
#include "ops/window.h"

namespace russet::cpu {
namespace {

using kernels::Sliding;

/// A product for each group, whose depth runs over the channels and their taps as a weight does.
void emit_products(ir::ValueId x, const Convolution& conv, const PlannedWeights& weights,
                   const PlannedEpilogue& epilogue, Lowering& plan) {
  const PlannedWindows windows(plan, x, conv);
  const int64_t filters = conv.weight[0] / conv.groups;
  plan.emit(
      [=](const Frame& frame) {
        const auto product_of = [&](int64_t group) {
          kernels::Product product = {.rows = conv.pixels,
                                      .depth = conv.depth,
                                      .columns = filters,
                                      .inputs = windows.in(frame, group),
                                      .weights = weights.in(frame, group * filters * conv.depth),
                                      .epilogue = epilogue.in(frame)};
          product.epilogue.first_column = group * filters;
          return product;
        };
        kernels::multiply(conv.groups, product_of, frame.pool);
      },
      conv.flops);
}

/// The taps along the width whose inputs are neighbours, when the channels are last.
int64_t adjacent_taps(const Convolution& conv) {
  const WindowAxis& width = conv.sliding.window[2];
  return width.dilation == 1 ? width.kernel : 1;
}

void emit_narrow(const ops::Call& call, const Convolution& conv, const PlannedEpilogue& epilogue,
                 Lowering& plan) {
  const Image image = padded_input(call.input("x"), conv, Pixels::adjacent, plan);
  const In<float> weights = plan.read<float>(call.input("weight"), conv.layout);
  const int64_t run = adjacent_taps(conv) * conv.sliding.channels;
  Shape runs = along_axes(conv.sliding.window, &WindowAxis::kernel);
  runs[2] /= adjacent_taps(conv);
  const PlannedOffsets rows = window_starts(plan, conv.sliding, image.strides);
  const PlannedOffsets depth(plan, runs, tap_strides(conv.sliding.window, image.strides));
  plan.emit(
      [=](const Frame& frame) {
        kernels::convolve_narrow({.rows = conv.pixels,
                                  .depth = conv.depth / run,
                                  .columns = conv.weight[0],
                                  .inputs = {frame[image.data], rows.in(frame), depth.in(frame)},
                                  .weights = {.data = frame[weights], .stride = conv.depth},
                                  .epilogue = epilogue.in(frame)},
                                 run, frame.pool);
      },
      conv.flops);
}

void emit_winograd(const ops::Call& call, const Convolution& conv, const PlannedWeights& weights,
                   const PlannedEpilogue& epilogue, Lowering& plan) {
  const In<float> x = plan.read<float>(call.input("x"), conv.layout);
  const auto scratch = plan.scratch<float>(kernels::winograd_scratch(conv.sliding, plan.threads()));
  plan.emit(
      [=](const Frame& frame) {
        kernels::convolve_winograd(conv.sliding,
                                   {.depth = conv.depth,
                                    .columns = conv.weight[0],
                                    .inputs = {frame[x]},
                                    .weights = weights.in(frame),
                                    .epilogue = epilogue.in(frame)},
                                   frame[scratch], frame.pool);
      },
      conv.flops);
}

void bind_conv(const ops::Call& call, Lowering& plan) {
  const Convolution conv(call);
  if (conv.is_depthwise()) return emit_depthwise(call, conv, plan);
  if (emit_integer_product(call, conv.sliding, conv.groups, conv.layout, plan)) return;
  if (emit_expansion_and_depthwise(call, conv, plan)) return;
  const PlannedEpilogue epilogue(plan, call, conv.layout, conv.weight[0]);
  if (conv.groups == 1 &&
      kernels::suits_narrow(conv.weight[0], adjacent_taps(conv) * conv.sliding.channels)) {
    return emit_narrow(call, conv, epilogue, plan);
  }
  const auto weights = PlannedWeights::of_filters(
      plan, call.input("weight"), conv.groups == 1 ? image_pixels(conv.sliding) : 0);
  // Winograd's error is far below that of rounding to fp16, but would show in fp32.
  if (conv.groups == 1 && plan.rounds(call.output()) &&
      kernels::suits_winograd(conv.sliding, conv.weight[0])) {
    return emit_winograd(call, conv, weights, epilogue, plan);
  }
  emit_products(call.input("x"), conv, weights, epilogue, plan);
}

/// The weight or the bias of a conv_quantized, whose first axis is the output's channels.
Tensor decoded(const ops::Call& call, std::string_view parameter) {
  const std::vector<float> scales = call.reals("quant_scale");
  const std::vector<float> offsets = call.reals("quant_bias");
  const Shape shape = call.shape(parameter);
  const size_t per_filter = shape.slice(1).count();
  std::vector<float> values = call.reals(parameter);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t filter = i / per_filter;
    values[i] = values[i] * scales[filter % scales.size()] + offsets[filter % offsets.size()];
  }
  return Tensor::of<float>(shape, values);
}

void bind_conv_quantized(const ops::Call& call, Lowering& plan) {
  const Convolution conv(call);
  const auto read = [&](std::string_view parameter) {
    if (!call.has(parameter)) return In<float>();
    return plan.prepare<float>(
        {call.input(parameter), call.input("quant_scale"), call.input("quant_bias")}, "decoded",
        [&] { return decoded(call, parameter); });
  };
  const PlannedEpilogue epilogue(plan, call.output(), conv.layout, conv.weight[0], read("bias"));
  emit_products(call.input("x"), conv, {read("weight"), conv.depth, true}, epilogue, plan);
}

/// Multiplies each input pixel by every tap, then sums what falls on each output pixel.
void bind_conv_transpose(const ops::Call& call, Lowering& plan) {
  const Shape weight = call.shape("weight");
  const int64_t groups = call.integer("groups");
  const Sliding sliding = {call.shape("x")[0], call.output_shape()[1],
                           ops::transposed_window(call, weight.slice(2))};
  const kernels::Product sizes = {sliding.batch * volume(sliding.window, &WindowAxis::output),
                                  weight[0] / groups, weight.slice(1).count()};
  const Layout layout = Layout::channels_last(weight.rank());
  const In<float> x = plan.read<float>(call.input("x"), layout);
  const PlannedWeights weights(plan, call.input("weight"), layout, sizes.columns, false);
  const auto taps = plan.scratch<float>(Shape{groups, sizes.rows, sizes.columns}.count());
  const PlannedEpilogue epilogue(plan, call, layout, sliding.channels);
  plan.emit(
      [=](const Frame& frame) {
        const auto product_of = [&](int64_t group) {
          kernels::Product product = sizes;
          product.inputs = {frame[x] + group * sizes.depth, {weight[0]}};
          product.weights = weights.in(frame, group * sizes.depth * sizes.columns);
          product.epilogue = {.output = {frame[taps]},
                              .origin = group * sizes.rows * sizes.columns,
                              .stride = sizes.columns};
          return product;
        };
        kernels::multiply(groups, product_of, frame.pool);
        kernels::gather_taps(sliding, groups, frame[taps], epilogue.in(frame), frame.pool);
      },
      product_flops(sizes.rows, weight.count()));
}

}  // namespace

void bind_convolution_ops(Bindings& bindings) {
  bindings.add("conv", bind_conv);
  bindings.add("conv_quantized", bind_conv_quantized);
  bindings.add("conv_transpose", bind_conv_transpose);
}

}  // namespace russet::cpu
