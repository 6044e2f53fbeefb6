#include "ops/axes.h"

#include <algorithm>

#include "base/fail.h"
#include "ops/registry.h"

namespace russet::ops {

Shape axes_from(int first, int rank) {
  Shape axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

Shape chosen_axes(const Call& call) {
  const int rank = call.shape("x").rank();
  if (call.definition().find("axis") != nullptr) return {call.axis("axis", rank)};
  if (!call.has("axes")) return axes_from(0, rank);
  std::vector<int64_t> axes = call.integers("axes");
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  std::sort(axes.begin(), axes.end());
  require(std::adjacent_find(axes.begin(), axes.end()) == axes.end(), "'axes' repeats an axis");
  return Shape(axes);
}

std::vector<int64_t> constant_axes(const Call& call) {
  if (!call.has("axes") || !call.scope().function()[call.input("axes")].constant) return {};
  std::vector<int64_t> axes = call.integers("axes");
  for (int64_t& axis : axes) axis += axis < 0 ? call.shape("x").rank() : 0;
  return axes;
}

void require_scalars(const Call& call, std::initializer_list<std::string_view> parameters) {
  for (const std::string_view parameter : parameters) {
    if (!call.has(parameter)) continue;
    require(call.shape(parameter).count() == 1, "'{}' must be one value, not of shape {}",
            parameter, call.shape(parameter));
  }
}

void require_per_channel(const Call& call, std::initializer_list<std::string_view> parameters) {
  const Shape x = call.shape("x");
  require(x.rank() >= 2, "'x' must have a channel axis, not the shape {}", x);
  for (const std::string_view parameter : parameters) {
    if (!call.has(parameter)) continue;
    require(call.shape(parameter).count() == x[1], "'{}' must have {} values, not the shape {}",
            parameter, x[1], call.shape(parameter));
  }
}

Types with_scalars(const Call& call) {
  require_scalars(call, {"alpha", "beta", "epsilon"});
  return same_as_x(call);
}

}  // namespace russet::ops
