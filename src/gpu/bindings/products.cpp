// Products and convolutions.

#include "gpu/bindings.h"
#include "gpu/bindings/windows.h"
#include "ops/window.h"

namespace russet::gpu {
namespace {

/// Whether both factors hold only values that fp16 does, so that it loses nothing to narrow them.
bool has_half_factors(const ops::Call& call, const Lowering& plan) {
  return plan.context().precision != Precision::fp32 && call.dtype("x") == DType::fp16 &&
         call.dtype(call.has("weight") ? "weight" : "y") == DType::fp16;
}

/// Chooses the shader of a step whose sizes and inner strides are set. The views are those of the
/// outer grid.
void choose_shader(Step& step, const View& x, const View& w, const ops::Call& call,
                   const Lowering& plan) {
  constexpr int kFewRows = 4;
  constexpr int kFewColumns = 8;
  Parameters& p = step.parameters;
  bind(step, kX, x);
  bind(step, kW, w);
  describe(p.outer, {{&x, &p.outers[kX]}, {&w, &p.outers[kW]}});
  const int64_t results = x.shape.count() * p.rows * p.columns;
  if (p.rows <= kFewRows && p.depth >= 2 * kThreads) {
    step.shader = Shader::dots;
    for_workgroups(step, results);
  } else if (p.rows <= kFewRows || p.columns < kFewColumns) {
    step.shader = Shader::direct;
    for_threads(step, results);
  } else {
    const auto& matrices = plan.context().device.adapter().matrices;
    step.shader = Shader::tiles;
    if (matrices && has_half_factors(call, plan)) {
      step.shader = Shader::cooperative;
      step.constants.matrices = *matrices;
    }
    for_workgroups(step, x.shape.count() * ceil_div(p.rows, kTile) * ceil_div(p.columns, kTile));
  }
  step.flops = 2 * results * p.depth;
}

void finish_with_bias(const Step& step, const ops::Call& call, int bias_axis, Lowering& plan) {
  Links links;
  if (call.has("bias"))
    links.push_back({.function = kAdd, .operands = {along_axes(call, "bias", {bias_axis})}});
  plan.finish(step, call.output(), links);
}

/// `x` is [..., rows, depth], and `w` [..., columns, depth].
void multiply(Step& step, View x, View w, const ops::Call& call, const Lowering& plan) {
  const int rank = std::max(x.shape.rank(), w.shape.rank());
  const auto with_stack = [&](const View& view) {
    Shape shape = call.output_shape().slice(0, rank - 2);
    shape.append(view.shape.slice(view.shape.rank() - 2));
    return broadcast(view, shape);
  };
  x = with_stack(x);
  w = with_stack(w);
  Parameters& p = step.parameters;
  p.rows = static_cast<int>(x.shape[rank - 2]);
  p.columns = static_cast<int>(w.shape[rank - 2]);
  p.depth = static_cast<int>(x.shape.back());
  p.inners[kX] = strides_of(with_axes(x, rank - 2, rank));
  p.inners[kW] = strides_of(with_axes(w, rank - 2, rank));
  choose_shader(step, with_axes(x, 0, rank - 2), with_axes(w, 0, rank - 2), call, plan);
}

void bind_linear(const ops::Call& call, Lowering& plan) {
  Step step;
  const Shape shape = call.shape("x");
  const View x =
      plan.reshape(plan.read(call.input("x")), {shape.count() / shape.back(), shape.back()});
  const std::vector<View> bands = plan.read_bands(call.input("weight"));
  if (bands.empty()) {
    multiply(step, x, plan.read_weight(call.input("weight"), step), call, plan);
  } else {
    const View sums = plan.temporary({x.shape[0], call.output_shape().back()});
    int64_t first = 0;
    for (const View& band : bands) {
      Step part;
      multiply(part, x, band, call, plan);
      plan.add_step(part,
                    sliced(sums, ops::Slice::whole(sums.shape).along(1, first, band.shape[0])));
      first += band.shape[0];
    }
    step = Lowering::map_of(sums);
  }
  finish_with_bias(step, call, shape.rank() - 1, plan);
}

/// A vector becomes one row.
View as_rows(View view, bool transposes) {
  const int rank = view.shape.rank();
  if (rank == 1) return broadcast(view, {1, view.shape[0]});
  if (!transposes) return view;
  std::swap(view.shape[rank - 2], view.shape[rank - 1]);
  std::swap(view.strides[rank - 2], view.strides[rank - 1]);
  return view;
}

void bind_matmul(const ops::Call& call, Lowering& plan) {
  Step step;
  const View x = as_rows(plan.read(call.input("x")), call.flag("transpose_x"));
  const View w = as_rows(plan.read_weight(call.input("y"), step), !call.flag("transpose_y"));
  multiply(step, x, w, call, plan);
  finish_with_bias(step, call, call.output_shape().rank() - 1, plan);
}

void bind_convolution(const ops::Call& call, Lowering& plan) {
  const bool is_transposed = call.op().type == "conv_transpose";
  Step step{.constants = {.variant = is_transposed ? kTransposedConvolution : kConvolution}};
  View x = plan.read(call.input("x"));
  View w = plan.row_major(plan.read_weight(call.input("weight"), step));
  const Shape kernel = w.shape.slice(2);
  const int64_t groups = call.integer("groups");
  const int64_t channels = x.shape[1] / groups;
  Parameters& p = step.parameters;
  describe_window(
      is_transposed ? ops::transposed_window(call, kernel) : ops::sliding_window(call, kernel),
      is_transposed, x, p);
  p.columns = static_cast<int>(call.output_shape()[1] / groups);
  p.depth = static_cast<int>(channels) * p.taps;
  p.inners[kW].strides[0] = is_transposed ? p.taps : p.depth;
  p.inners[kW].strides[1] = is_transposed ? p.columns * p.taps : 1;
  const std::optional<View> pixels =
      reshaped(with_axes(x, 2, x.shape.rank()), {x.shape.slice(2).count()});
  const auto is_still = [](const Slide& slide) {
    return slide.stride == 1 && slide.inputs == slide.outputs;
  };
  if (!is_transposed && p.taps == 1 && pixels && std::ranges::all_of(p.window, is_still)) {
    step.constants.variant = kPointwiseConvolution;
    p.inners[kX] = strides_of({.strides = {pixels->strides[0], x.strides[1]}});
  }
  x.strides = {x.strides[0], channels * x.strides[1]};
  w.strides = {0, w.shape.count() / groups};
  w.shape = x.shape = {x.shape[0], groups};
  choose_shader(step, x, w, call, plan);
  finish_with_bias(step, call, 1, plan);
}

/// Products of integers stay on the processor, where they are exact.
bool has_only_floats(const ops::Call& call) {
  return std::ranges::all_of(std::array{"x", "y", "weight", "bias"}, [&](const char* name) {
    return !call.has(name) || is_float(call.dtype(name));
  });
}

int64_t product_turns(const ops::Call& call) {
  constexpr int64_t kForEachTerm = 4;
  const Shape x = call.shape("x");
  if (!call.has("weight"))
    return kForEachTerm * x[std::max(x.rank() - (call.flag("transpose_x") ? 2 : 1), 0)];
  const Shape weight = call.shape("weight");
  return kForEachTerm * weight.count() / weight[call.op().type == "conv_transpose" ? 1 : 0];
}

constexpr Binding kProductBindings[] = {
    {"linear", bind_linear, has_only_floats, product_turns},
    {"matmul", bind_matmul, has_only_floats, product_turns},
    {"conv", bind_convolution, nullptr, product_turns},
    {"conv_transpose", bind_convolution, nullptr, product_turns},
};

}  // namespace

std::span<const Binding> product_bindings() { return kProductBindings; }

}  // namespace russet::gpu
