#include "cpu/kernels/indexing.h"

#include <algorithm>

#include "cpu/bindings.h"
#include "cpu/states.h"
#include "cpu/stored_weights.h"
#include "ops/choice.h"
#include "ops/shapes.h"

namespace russet::cpu {
namespace {

using kernels::Indexing;
using kernels::ScatterMode;

Indexing indexing_of(const ops::Call& call, const Shape& data) {
  const Shape indices = call.shape("indices");
  const int batch_dims = call.has("batch_dims") ? static_cast<int>(call.integer("batch_dims")) : 0;
  Indexing form;
  // From iOS17 a negative index is an error if indices are validated, and undefined if not.
  form.wraps = !call.has("validate_indices") || !call.flag("validate_indices");
  form.batches = data.slice(0, batch_dims).count();
  if (call.op().type.ends_with("_nd")) {
    const int end = batch_dims + static_cast<int>(indices.back());
    form.sizes = data.slice(batch_dims, end);
    form.picks = indices.slice(batch_dims, indices.rank() - 1).count();
    form.run = data.slice(end).count();
    return form;
  }
  const int axis = call.axis("axis", data.rank());
  const auto [outer, size, inner] = ops::around_axis(data, axis);
  form.sizes = {size};
  if (call.op().type.ends_with("_along_axis")) {
    form.batches = outer;
    form.picks = indices[axis];
    form.lanes = inner;
  } else {
    form.outer = data.slice(batch_dims, axis).count();
    form.picks = indices.slice(batch_dims).count();
    form.run = inner;
  }
  return form;
}

void gather(const ops::Call& call, Lowering& plan) {
  // Shorter runs are not worth decoding one by one.
  constexpr int64_t kShortestRun = 8;
  const Indexing form = indexing_of(call, call.shape("x"));
  const auto indices = plan.read<int32_t>(call.input("indices"));
  const auto table = form.run >= kShortestRun ? stored_weight(plan, call.input("x")) : std::nullopt;
  if (table) {
    const auto y = plan.write<float>(call.output(), {}, Narrowing::by_kernel);
    plan.emit([=, weight = *table](const Frame& frame) {
      kernels::gather(form, weight, frame[indices], frame[y], frame.pool);
    });
    return;
  }
  const auto x = plan.read<Word>(call.input("x"));
  const auto y = plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) {
    kernels::gather(form, frame[x], frame[indices], frame[y], frame.pool);
  });
}

template <typename T>
void scatter_as(const ops::Call& call, Lowering& plan) {
  const Indexing form = indexing_of(call, call.shape("data"));
  const auto mode =
      ops::choose<ScatterMode>(call, "mode", {"update", "add", "sub", "mul", "div", "max", "min"});
  const int64_t count = call.output_shape().count();
  const auto indices = plan.read<int32_t>(call.input("indices"));
  const auto updates = plan.read<T>(call.input("updates"));
  const bool replaces = mode == ScatterMode::update;
  if (const auto state = replaces ? PlannedState::updated_by(call, "data", plan) : std::nullopt) {
    return plan.emit([=, state = *state](const Frame& frame) {
      kernels::for_scattered_runs(
          form, frame[indices], [&](int64_t to, int64_t from, int64_t length) {
            state.write(frame, to, {1}, {frame[updates] + from, kDTypeOf<T>, {length}, {1}});
          });
    });
  }
  const auto data = plan.read<T>(call.input("data"));
  const auto y =
      plan.overwrite(call.output(), data, {}, replaces ? Narrowing::by_kernel : Narrowing::by_plan);
  plan.emit([=](const Frame& frame) {
    if (frame[data] != frame[y]) std::copy_n(frame[data], count, frame[y]);
    kernels::scatter(form, mode, frame[updates], frame[indices], frame[y]);
  });
}

void scatter(const ops::Call& call, Lowering& plan) {
  (is_float(call.dtype("data")) ? scatter_as<float> : scatter_as<int32_t>)(call, plan);
}

}  // namespace

void bind_indexing_ops(Bindings& bindings) {
  for (const std::string_view op : {"gather", "gather_along_axis", "gather_nd"}) {
    bindings.add(op, gather);
  }
  for (const std::string_view op : {"scatter", "scatter_along_axis", "scatter_nd"}) {
    bindings.add(op, scatter);
  }
}

}  // namespace russet::cpu
