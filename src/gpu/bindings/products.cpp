// Products, convolutions and attention.

#include <cmath>

#include "gpu/bindings.h"
#include "gpu/bindings/windows.h"
#include "ops/window.h"

namespace russet::gpu {
namespace {

/// Chooses the shader, and finishes a step whose sizes and inner strides are set. The views are
/// those of the outer grid.
void finish_product(Step& step, const View& x, const View& w, const ops::Call& call, int bias_axis,
                    Lowering& plan) {
  constexpr int kFewRows = 4;
  constexpr int kFewColumns = 8;
  Parameters& p = step.parameters;
  bind(step, kX, x);
  bind(step, kW, w);
  describe(p.outer, {{&x, &p.outers[kX]}, {&w, &p.outers[kW]}});
  const int64_t results = call.output_shape().count();
  if (p.rows <= kFewRows && p.depth >= 2 * kThreads) {
    step.shader = Shader::dots;
    for_workgroups(step, results);
  } else if (p.rows <= kFewRows || p.columns < kFewColumns) {
    step.shader = Shader::direct;
    for_threads(step, results);
  } else {
    step.shader = Shader::tiles;
    for_workgroups(step, x.shape.count() * ceil_div(p.rows, kTile) * ceil_div(p.columns, kTile));
  }
  step.flops = 2 * results * p.depth;
  Links links;
  if (call.has("bias"))
    links.push_back({.function = kAdd, .operands = {along_axes(call, "bias", {bias_axis})}});
  plan.finish(step, call.output(), links);
}

/// `x` is [..., rows, depth], and `w` [..., columns, depth].
void multiply(Step& step, View x, View w, const ops::Call& call, Lowering& plan) {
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
  finish_product(step, with_axes(x, 0, rank - 2), with_axes(w, 0, rank - 2), call,
                 call.output_shape().rank() - 1, plan);
}

void bind_linear(const ops::Call& call, Lowering& plan) {
  Step step;
  const Shape shape = call.shape("x");
  const View x =
      plan.reshape(plan.read(call.input("x")), {shape.count() / shape.back(), shape.back()});
  multiply(step, x, plan.read_weight(call.input("weight"), step), call, plan);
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
  finish_product(step, x, w, call, 1, plan);
}

void bind_attention(const ops::Call& call, Lowering& plan) {
  Step step{.shader = Shader::attention};
  Parameters& p = step.parameters;
  const Shape result = call.output_shape();
  const int rank = result.rank();
  const Shape queries = result.slice(0, rank - 1);
  p.rows = static_cast<int>(call.shape("key")[call.shape("key").rank() - 2]);
  p.columns = static_cast<int>(result.back());
  p.depth = static_cast<int>(call.shape("query").back());
  p.number = 1 / std::sqrt(static_cast<float>(p.depth));

  // Each input's view on the grid of queries. Keys and values are the same for all of a head's.
  const auto add = [&](int input, std::string_view parameter, int64_t rows, int64_t length) {
    Shape shape = result.slice(0, rank - 2);
    shape.append({rows, length});
    View view = broadcast(plan.read(call.input(parameter)), shape);
    bind(step, input, view);
    p.inners[input] = strides_of(with_axes(view, rank - 2, rank));
    if (input == kW || input == kExtra) view.strides[rank - 2] = 0;
    view = with_axes(view, 0, rank - 1);
    view.shape = queries;
    return view;
  };
  const View query = add(kX, "query", queries.back(), p.depth);
  const View keys = add(kW, "key", p.rows, p.depth);
  const View values = add(kExtra, "value", p.rows, p.columns);
  std::optional<View> mask;
  if (call.has("attn_mask")) {
    mask = add(kMask, "attn_mask", queries.back(), p.rows);
    step.constants.variant = is_float(call.dtype("attn_mask")) ? kAddedMask : kBooleanMask;
  }
  describe(p.outer, {{&query, &p.outers[kX]},
                     {&keys, &p.outers[kW]},
                     {&values, &p.outers[kExtra]},
                     {mask ? &*mask : nullptr, &p.outers[kMask]}});
  for_workgroups(step, queries.count());
  step.flops = 2 * queries.count() * p.rows * (p.depth + p.columns);
  plan.finish(step, call.output());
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

int64_t attention_turns(const ops::Call& call) {
  const Shape keys = call.shape("key");
  return ceil_div(keys[keys.rank() - 2], kThreads) *
         (keys.back() + int64_t{kSumsPerThread + 1} * kThreads);
}

constexpr Binding kProductBindings[] = {
    {"linear", bind_linear, has_only_floats, product_turns},
    {"matmul", bind_matmul, has_only_floats, product_turns},
    {"conv", bind_convolution, nullptr, product_turns},
    {"conv_transpose", bind_convolution, nullptr, product_turns},
    {"scaled_dot_product_attention", bind_attention,
     [](const ops::Call& call) {
       return call.output_shape().back() <= int64_t{kSumsPerThread} * kThreads;
     },
     attention_turns},
};

}  // namespace

std::span<const Binding> product_bindings() { return kProductBindings; }

}  // namespace russet::gpu
