#include <cmath>

#include "cpu/activations.h"
#include "cpu/bindings.h"
#include "cpu/elementwise.h"
#include "cpu/kernels/binary.h"
#include "cpu/streams.h"

namespace russet::cpu {
namespace {

void bind_prelu(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("x");
  Shape channels = Shape::filled(shape.rank(), 1);
  channels[1] = shape[1];
  const Broadcast broadcast(plan, {call.input("x")}, shape);
  const StridedWalk<2> walk = broadcast.walk(shape, channels);
  const PlannedSource x(plan, call.input("x"), broadcast.layout());
  const auto alpha = plan.read<float>(call.input("alpha"));
  const PlannedSink y(plan, call.output(), broadcast.layout());
  plan.emit(
      [=](const Frame& frame) {
        kernels::combine(kernels::BinaryOp::prelu, x.in(frame), {frame[alpha]}, y.in(frame), walk,
                         frame.pool);
      },
      shape.count());
}

void bind_softplus_parametric(const ops::Call& call, Lowering& plan) {
  const LinedUp channels = line_up(plan, call.input("x"), {1});
  const int64_t count = call.output_shape().count();
  const auto x = plan.read<float>(call.input("x"), channels.layout);
  const auto alpha = plan.read<float>(call.input("alpha"));
  const auto beta = plan.read<float>(call.input("beta"));
  const auto y = plan.write<float>(call.output(), channels.layout);
  plan.emit(
      [=, lines = channels.lines](const Frame& frame) {
        for (int64_t i = 0; i < count; ++i) {
          const int64_t channel = i / lines.inner % lines.size;
          const float scaled = frame[beta][channel] * frame[x][i];
          const float softplus = std::max(scaled, 0.0F) + std::log1p(std::exp(-std::abs(scaled)));
          frame[y][i] = frame[alpha][channel] * softplus;
        }
      },
      count);
}

void bind_softmax(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("x");
  const LinedUp along = line_up(plan, call.input("x"), {call.axis("axis", shape.rank())});
  const auto x = plan.read<float>(call.input("x"), along.layout);
  const auto y = plan.write<float>(call.output(), along.layout, Narrowing::by_kernel);
  plan.emit(
      [=, lines = along.lines, rounds = plan.rounds(call.output())](const Frame& frame) {
        kernels::softmax(frame[x], frame[y], lines, rounds, frame.pool);
      },
      shape.count());
}

}  // namespace

void bind_activation_ops(Bindings& bindings) {
  for (const char* op : {"clamped_relu", "elu", "gelu", "leaky_relu", "linear_activation", "relu",
                         "relu6", "scaled_tanh", "sigmoid", "sigmoid_hard", "silu", "softplus",
                         "softsign", "thresholded_relu"}) {
    bindings.add(op, bind_activation);
  }
  bindings.add("prelu", bind_prelu);
  bindings.add("softmax", bind_softmax);
  bindings.add("softplus_parametric", bind_softplus_parametric);
}

}  // namespace russet::cpu
