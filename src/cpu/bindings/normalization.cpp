#include <cmath>

#include "cpu/bindings.h"
#include "cpu/elementwise.h"
#include "cpu/streams.h"
#include "ops/axes.h"

namespace russet::cpu {
namespace {

/// A parameter with a value for each channel, or that many of `fallback`.
std::vector<float> channel_values(const ops::Call& call, std::string_view parameter,
                                  float fallback) {
  if (call.has(parameter)) return call.reals(parameter);
  return std::vector<float>(call.shape("x")[1], fallback);
}

In<float> hold(Lowering& plan, const std::vector<float>& values) {
  return plan.hold<float>(Tensor::of<float>({std::ssize(values)}, values));
}

/// The channels of `x` as lines, when it is stored in `layout`.
kernels::Lines channel_lines(const ops::Call& call, const Layout& layout) {
  const Shape shape = call.shape("x");
  const int64_t inner = layout.strides(shape)[1];
  return {shape.count() / (shape[1] * inner), shape[1], inner};
}

void bind_batch_norm(const ops::Call& call, Lowering& plan) {
  std::vector<float> scales = channel_values(call, "gamma", 1);
  std::vector<float> shifts = channel_values(call, "beta", 0);
  const std::vector<float> mean = call.reals("mean");
  const std::vector<float> variance = call.reals("variance");
  const double epsilon = call.real("epsilon");
  for (size_t i = 0; i < scales.size(); ++i) {
    const double scale = scales[i] / std::sqrt(variance[i] + epsilon);
    scales[i] = static_cast<float>(scale);
    shifts[i] = static_cast<float>(shifts[i] - mean[i] * scale);
  }
  const Layout layout = plan.layout_of(call.input("x"));
  const kernels::Lines channels = channel_lines(call, layout);
  const PlannedSource x(plan, call.input("x"), layout);
  const PlannedSink y(plan, call.output(), layout);
  plan.emit(
      [=, scale = hold(plan, scales), shift = hold(plan, shifts)](const Frame& frame) {
        kernels::scale_lines(x.in(frame), frame[scale], frame[shift], y.in(frame), channels,
                             frame.pool);
      },
      2 * call.output_shape().count());
}

void bind_instance_norm(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("x");
  const LinedUp along = line_up(plan, call.input("x"), ops::axes_from(2, shape.rank()));
  const kernels::Lines channels = channel_lines(call, along.layout);
  const float epsilon = call.real("epsilon");
  const bool rounds = plan.rounds(call.output());
  const auto x = plan.read<float>(call.input("x"), along.layout);
  const In<float> gamma = hold(plan, channel_values(call, "gamma", 1));
  const In<float> beta = hold(plan, channel_values(call, "beta", 0));
  const auto y = plan.write<float>(call.output(), along.layout, Narrowing::by_kernel);
  plan.emit(
      [=, lines = along.lines](const Frame& frame) {
        kernels::normalize({.epsilon = epsilon}, frame[x], frame[y], lines, false, frame.pool);
        kernels::scale_lines({frame[y]}, frame[gamma], frame[beta],
                             {.data = frame[y], .rounds = rounds}, channels, frame.pool);
      },
      7 * shape.count());
}

void emit_normalize(const ops::Call& call, const Shape& axes, bool centers, Lowering& plan) {
  const LinedUp along = line_up(plan, call.input("x"), axes);
  const float epsilon = call.real("epsilon");
  const bool rounds = plan.rounds(call.output());
  const auto x = plan.read<float>(call.input("x"), along.layout);
  const auto gamma = plan.read_optional<float>(call, "gamma");
  const auto beta = plan.read_optional<float>(call, "beta");
  const auto y = plan.write<float>(call.output(), along.layout, Narrowing::by_kernel);
  plan.emit(
      [=, lines = along.lines](const Frame& frame) {
        kernels::normalize({centers, epsilon, frame[gamma], frame[beta]}, frame[x], frame[y], lines,
                           rounds, frame.pool);
      },
      7 * call.output_shape().count());
}

void bind_layer_norm(const ops::Call& call, Lowering& plan) {
  emit_normalize(call, ops::chosen_axes(call), true, plan);
}

void bind_l2_norm(const ops::Call& call, Lowering& plan) {
  const int rank = call.shape("x").rank();
  emit_normalize(call, ops::axes_from(rank - 3, rank), false, plan);
}

/// A window of even size has the extra channel before its centre, as in PyTorch.
void bind_local_response_norm(const ops::Call& call, Lowering& plan) {
  const LinedUp along = line_up(plan, call.input("x"), {1});
  const int64_t size = call.integer("size");
  const float factor = call.real("alpha") / static_cast<float>(size);
  const float beta = call.real("beta");
  const float k = call.real("k");
  const auto x = plan.read<float>(call.input("x"), along.layout);
  const auto y = plan.write<float>(call.output(), along.layout);
  plan.emit([=, lines = along.lines](const Frame& frame) {
    frame.pool.split(
        lines.count(), kernels::grain_for(lines.size), [&](int64_t begin, int64_t end) {
          for (int64_t line = begin; line < end; ++line) {
            const float* in = frame[x] + lines.start(line);
            float* out = frame[y] + lines.start(line);
            for (int64_t c = 0; c < lines.size; ++c) {
              const int64_t stop = std::min(c - size / 2 + size, lines.size);
              float squares = 0;
              for (int64_t i = std::max<int64_t>(c - size / 2, 0); i < stop; ++i) {
                squares += in[i * lines.inner] * in[i * lines.inner];
              }
              out[c * lines.inner] = in[c * lines.inner] / std::pow(k + factor * squares, beta);
            }
          }
        });
  });
}

}  // namespace

void bind_normalization_ops(Bindings& bindings) {
  bindings.add("batch_norm", bind_batch_norm);
  bindings.add("instance_norm", bind_instance_norm);
  bindings.add("l2_norm", bind_l2_norm);
  bindings.add("layer_norm", bind_layer_norm);
  bindings.add("local_response_norm", bind_local_response_norm);
}

}  // namespace russet::cpu
