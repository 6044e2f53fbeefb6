// Pools, resizing and gathers.

#include <bit>
#include <cmath>

#include "gpu/bindings.h"
#include "gpu/bindings/windows.h"
#include "ops/resampling.h"
#include "ops/shapes.h"
#include "ops/window.h"

namespace russet::gpu {
namespace {

void bind_pool(const ops::Call& call, Lowering& plan) {
  const View x = plan.read(call.input("x"));
  const View planes = with_axes(x, 0, 2);
  Step step{.shader = Shader::pool};
  Parameters& p = step.parameters;
  bind(step, kX, x);
  describe(p.outer, {{&planes, &p.outers[kX]}});
  describe_window(
      ops::sliding_window(call, Shape(call.integers("kernel_sizes")), call.flag("ceil_mode")),
      false, x, p);
  for_threads(step, call.output_shape().count());
  Links links;
  if (call.op().type == "max_pool") {
    step.constants.variant = kMaximum;
  } else if (call.op().type == "l2_pool") {
    step.constants.variant = kSumOfSquares;
    links = {{kSqrt}};
  } else if (call.flag("exclude_padding_from_average")) {
    step.constants.variant = kInnerMean;
  } else {
    links = {{kDivide, static_cast<float>(p.taps)}};
  }
  plan.finish(step, call.output(), links);
}

int64_t pool_turns(const ops::Call& call) {
  return 4 * Shape(call.integers("kernel_sizes")).count();
}

void bind_resize(const ops::Call& call, Lowering& plan) {
  const ops::Resizing resizing = ops::resizing_of(call);
  const View x = plan.read(call.input("x"));
  const Shape result = call.output_shape();
  const int rank = result.rank();
  std::vector<int32_t> table;
  for (const int axis : {rank - 2, rank - 1}) {
    for (int64_t i = 0; i < result[axis]; ++i) {
      const ops::Resizing::Blend blend = resizing.blend(x.shape[axis], result[axis], i);
      table.insert(table.end(), {blend.low, blend.high, std::bit_cast<int32_t>(blend.weight)});
    }
  }
  Step step{.shader = Shader::resize, .constants = {.variant = resizing.nearest ? 0 : 1}};
  Parameters& p = step.parameters;
  bind(step, kX, x);
  bind(step, kExtra, plan.hold(Tensor::of<int32_t>({std::ssize(table)}, table)));
  const View planes = with_axes(x, 0, rank - 2);
  describe(p.outer, {{&planes, &p.outers[kX]}});
  p.inners[kX] = strides_of(with_axes(x, rank - 2, rank));
  p.rows = static_cast<int>(result[rank - 2]);
  p.columns = static_cast<int>(result.back());
  for_threads(step, result.count());
  plan.finish(step, call.output());
}

void bind_gather(const ops::Call& call, Lowering& plan) {
  const bool validates = call.has("validate_indices") && call.flag("validate_indices");
  Step step{.shader = Shader::gather,
            .constants = {.variant = validates ? kValidatesIndices : kWrapsIndices}};
  Parameters& p = step.parameters;
  const View table = plan.row_major(plan.read_weight(call.input("x"), step));
  const View indices = plan.read(call.input("indices"));
  const auto [outer, size, inner] =
      ops::around_axis(table.shape, call.axis("axis", table.shape.rank()));
  bind(step, kX, indices);
  bind(step, kW, table);
  describe(p.outer, {{&indices, &p.outers[kX]}});
  p.outers[kW].offset = static_cast<int>(table.offset);
  p.rows = static_cast<int>(indices.shape.count());
  p.depth = static_cast<int>(size);
  p.columns = static_cast<int>(inner);
  for_threads(step, call.output_shape().count());
  plan.check_indices(step, size);
  plan.finish(step, call.output());
}

constexpr Binding kSamplingBindings[] = {
    {"avg_pool", bind_pool, nullptr, pool_turns},
    {"l2_pool", bind_pool, nullptr, pool_turns},
    {"max_pool", bind_pool, nullptr, pool_turns},
    {"resize", bind_resize,
     [](const ops::Call& call) { return has_float_x(call) && ops::resizing_of(call).axes == 2; }},
    {"resize_bilinear", bind_resize},
    {"resize_nearest_neighbor", bind_resize},
    {"upsample_bilinear", bind_resize},
    {"upsample_nearest_neighbor", bind_resize},
    {"gather", bind_gather,
     [](const ops::Call& call) {
       return !call.has("batch_dims") || call.integer("batch_dims") == 0;
     }},
};

}  // namespace

std::span<const Binding> sampling_bindings() { return kSamplingBindings; }

}  // namespace russet::gpu
