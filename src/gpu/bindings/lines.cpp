// Reductions, softmax and norms.

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/bindings.h"
#include "ops/axes.h"

namespace russet::gpu {
namespace {

Shape line_axes(const ops::Call& call) {
  const int rank = call.shape("x").rank();
  if (call.op().type == "softmax") return {call.axis("axis", rank)};
  return call.op().type == "instance_norm" ? ops::axes_from(2, rank) : ops::chosen_axes(call);
}

Step lines_of(const ops::Call& call, int variant, Lowering& plan) {
  const Shape axes = line_axes(call);
  const View x = plan.read(call.input("x"));
  const View positions{.shape = x.shape, .strides = x.shape.strides()};
  Shape others;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  Step step{.shader = Shader::lines, .constants = {.variant = variant}};
  bind(step, kX, x);
  Parameters& p = step.parameters;
  const View starts[] = {with_axes(x, others), with_axes(positions, others)};
  const View lines[] = {with_axes(x, axes), with_axes(positions, axes)};
  describe(p.outer, {{&starts[0], &p.outers[kX]}, {&starts[1], &p.outers[kW]}});
  describe(p.inner, {{&lines[0], &p.inners[kX]}, {&lines[1], &p.inners[kW]}});
  p.inners[kX].offset = 0;
  p.depth = static_cast<int>(lines[0].shape.count());
  for_workgroups(step, starts[0].shape.count());
  return step;
}

template <int kVariant, int kThen = kNothing>
void bind_reduction(const ops::Call& call, Lowering& plan) {
  const Step step = lines_of(call, kVariant, plan);
  plan.finish(step, call.output(), {{kThen, static_cast<float>(step.parameters.depth)}});
}

void bind_softmax(const ops::Call& call, Lowering& plan) {
  plan.finish(lines_of(call, kSoftmax, plan), call.output());
}

void bind_norm(const ops::Call& call, Lowering& plan) {
  const Shape axes = call.op().type == "instance_norm" ? Shape{1} : line_axes(call);
  Step step = lines_of(call, kStandardize, plan);
  step.parameters.number = call.real("epsilon");
  Links links;
  for (const auto& [function, name] : {std::pair(kMultiply, "gamma"), std::pair(kAdd, "beta")}) {
    if (!call.has(name)) continue;
    links.push_back({.function = function, .operands = {along_axes(call, name, axes)}});
  }
  plan.finish(step, call.output(), links);
}

/// Three passes, and an epilogue, each of which walks the axes.
int64_t line_turns(const ops::Call& call) {
  const Shape x = call.shape("x");
  int64_t length = 1;
  for (const int64_t axis : line_axes(call)) length *= x[static_cast<int>(axis)];
  return ceil_div(length, kThreads) * (3 + 8 * x.rank());
}

constexpr Binding kLineBindings[] = {
    {"reduce_sum", bind_reduction<kSum>, has_float_x, line_turns},
    {"reduce_mean", bind_reduction<kSum, kDivide>, has_float_x, line_turns},
    {"reduce_max", bind_reduction<kMaximum>, has_float_x, line_turns},
    {"reduce_min", bind_reduction<kMinimum>, has_float_x, line_turns},
    {"reduce_sum_square", bind_reduction<kSumOfSquares>, has_float_x, line_turns},
    {"reduce_l2_norm", bind_reduction<kSumOfSquares, kSqrt>, has_float_x, line_turns},
    {"softmax", bind_softmax, nullptr, line_turns},
    {"layer_norm", bind_norm, nullptr, line_turns},
    {"instance_norm", bind_norm, nullptr, line_turns},
};

}  // namespace

std::span<const Binding> line_bindings() { return kLineBindings; }

}  // namespace russet::gpu
