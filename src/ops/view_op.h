#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "ops/strided_view.h"

namespace russet::ops {

/// An op that only slices, repeats or reshapes `x`, as a function of a view. A plan can then apply
/// it to the shapes and bounds of each run.
struct ViewOp {
  using Lists = std::array<Shape, 2>;

  /// The parameters whose integers apply() takes.
  std::vector<std::string_view> parameters;
  /// Nothing if only a copy could do it. It throws for what the op's shape rule would refuse.
  std::function<std::optional<StridedView>(const StridedView&, const Lists&)> apply;
};

std::optional<ViewOp> view_op_of(const Call& call);

/// Whether it is a slice whose bounds the scope has only as an example.
bool has_guessed_bounds(const Call& call);

}  // namespace russet::ops
