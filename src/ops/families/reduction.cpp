#include <algorithm>

#include "base/fail.h"
#include "ops/axes.h"
#include "ops/choice.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

Types reduce(const Call& call) {
  const Shape axes = chosen_axes(call);
  Shape shape = call.shape("x");
  for (int i = axes.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(axes[i]);
    shape[axis] = 1;
    if (!call.flag("keep_dims")) shape.erase(axis);
  }
  return {{call.dtype("x"), shape}};
}

/// A reduction that picks an element, so there must be one.
Types pick(const Call& call) {
  Types types = reduce(call);
  require(call.shape("x").count() > 0 || types[0].shape.count() == 0,
          "an empty axis of the shape {} has no element to choose", call.shape("x"));
  return types;
}

Types pick_index(const Call& call) {
  const bool narrow =
      call.has("output_dtype") && choice(call, "output_dtype", {"int32", "uint16"}) == 1;
  return {{narrow ? DType::uint16 : DType::int32, pick(call)[0].shape}};
}

}  // namespace

void define_reduction_ops(Registry& registry) {
  using enum ir::Opset;
  constexpr std::string_view kAxes =
      "x: float|int32, axes?: int32 const, keep_dims: bool const = false";
  for (const char* op : {"reduce_l1_norm", "reduce_l2_norm", "reduce_log_sum", "reduce_log_sum_exp",
                         "reduce_mean", "reduce_prod", "reduce_sum", "reduce_sum_square"}) {
    registry.add(op, ios15, kAxes, reduce);
  }
  for (const char* op : {"reduce_max", "reduce_min"}) registry.add(op, ios15, kAxes, pick);
  for (const char* op : {"reduce_argmax", "reduce_argmin"}) {
    registry.add(op, ios15, "x: float|int32, axis: int32 const = -1, keep_dims: bool const = false",
                 pick_index);
    registry.add(op, ios17,
                 "x: float|int32, axis: int32 const = -1, keep_dims: bool const = false, "
                 "output_dtype: string const = int32",
                 pick_index);
    registry.traits(op).ranks = true;
  }

  registry.mark(&Traits::keeps_error_small, {"reduce_mean"});
  registry.traits("reduce_mean").commutes_with_scales = [](const Call& call, int axis) {
    const std::vector<int64_t> axes = constant_axes(call);
    return !axes.empty() && *std::min_element(axes.begin(), axes.end()) > axis;
  };
}

}  // namespace russet::ops
