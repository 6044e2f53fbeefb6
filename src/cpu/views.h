#pragma once

#include "cpu/lowering.h"

namespace russet::cpu {

/// If the op only slices, repeats or reshapes a view, or slices by guessed bounds, makes its output
/// a view and returns true. So it does for the `shape` of a view.
bool bind_as_view(const ops::Call& call, Lowering& plan);

}  // namespace russet::cpu
