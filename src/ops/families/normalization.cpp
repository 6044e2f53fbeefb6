#include "base/fail.h"
#include "ops/axes.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

Types with_statistics(const Call& call) {
  require_per_channel(call, {"mean", "variance", "gamma", "beta"});
  require_scalars(call, {"epsilon"});
  return same_as_x(call);
}

Types l2_norm(const Call& call) {
  require(call.shape("x").rank() >= 3, "'x' must have rank 3 or more, not the shape {}",
          call.shape("x"));
  require_scalars(call, {"epsilon"});
  return same_as_x(call);
}

Types layer_norm(const Call& call) {
  Shape normalized;
  for (const int64_t axis : chosen_axes(call)) {
    normalized.push_back(call.shape("x")[static_cast<int>(axis)]);
  }
  for (const std::string_view parameter : {"gamma", "beta"}) {
    if (!call.has(parameter)) continue;
    require(call.shape(parameter) == normalized, "'{}' must have the shape {}, not {}", parameter,
            normalized, call.shape(parameter));
  }
  require_scalars(call, {"epsilon"});
  return same_as_x(call);
}

Types local_response_norm(const Call& call) {
  require_per_channel(call, {});
  require_scalars(call, {"alpha", "beta", "k"});
  require(call.integer("size") > 0, "'size' must be positive, not {}", call.integer("size"));
  return same_as_x(call);
}

}  // namespace

// From iOS17 a parameter may be wider than `x`. Every version allows that here.
void define_normalization_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("batch_norm", ios15,
               "x: float, mean: float const, variance: float const, gamma?: float const, "
               "beta?: float const, epsilon: float const = 1e-5",
               with_statistics);
  registry.add("instance_norm", ios15,
               "x: float, gamma?: float const, beta?: float const, epsilon: float const = 1e-5",
               with_statistics);
  registry.add("l2_norm", ios15, "x: float, epsilon: float const = 1e-6", l2_norm);
  registry.add("layer_norm", ios15,
               "x: float, axes?: int32 const, gamma?: float const, beta?: float const, "
               "epsilon: float const = 1e-5",
               layer_norm);
  registry.add("local_response_norm", ios15,
               "x: float, size: int32 const, alpha: float const = 1e-4, beta: float const = 0.75, "
               "k: float const = 1",
               local_response_norm);

  registry.mark(&Traits::normalizes, {"batch_norm", "instance_norm", "layer_norm"});
  registry.mark(&Traits::bounds_result, {"instance_norm", "l2_norm", "layer_norm"});
  for (const char* op : {"batch_norm", "instance_norm", "layer_norm"}) {
    registry.traits(op).channel_parameters = {"gamma", "beta"};
    registry.traits(op).channel_axis = [](const Call&) { return std::optional(1); };
  }
  registry.traits("layer_norm").channel_axis = [](const Call& call) {
    const std::vector<int64_t> axes = constant_axes(call);
    return axes.size() == 1 ? std::optional(static_cast<int>(axes[0])) : std::nullopt;
  };
}

}  // namespace russet::ops
