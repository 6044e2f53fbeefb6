#pragma once

#include <span>
#include <vector>

#include "ir/use_def.h"
#include "ops/scope.h"

namespace russet::runtime {

struct Segment;
/// A block, as the segments that run in turn.
using Segments = std::vector<Segment>;

/// A stretch of ops that one plan can cover: given the shapes of its inputs and the contents of
/// those that are pinned, every shape in it is decided. Most models are a single segment. A new one
/// starts after control flow, and where a shape depends on a value that is computed at run time.
struct Segment {
  /// Unique within the function.
  size_t index = 0;
  std::span<const ir::Operation> ops;
  std::vector<ir::ValueId> inputs;
  /// The inputs whose contents the plan depends on.
  std::vector<ir::ValueId> pinned;
  /// The inputs that nothing reads afterwards, and whose slots own their memory.
  std::vector<ir::ValueId> dying;
  /// What is needed afterwards. It includes constants that `control` reads or the block returns.
  std::vector<ir::ValueId> outputs;

  /// The `cond` or `while_loop` that follows the ops, if any, and its blocks.
  const ir::Operation* control = nullptr;
  std::vector<Segments> blocks;
  /// In a block's last segment, whether each of the block's outputs may be moved, not copied.
  std::vector<bool> movable;
};

/// Cuts a function's body into segments. `constants` says which values never need computing.
/// With `pins_positions`, a stateful function's plans also know where its slices are updated.
Segments cut_into_segments(const ops::Scope& constants, const ir::UseDef& uses,
                           bool pins_positions = false);

/// Whether the op's outputs can be computed once the values that satisfy `is_known` have been.
bool is_foldable(const ops::Scope& scope, const ir::Operation& op,
                 FunctionRef<bool(ir::ValueId)> is_known);

}  // namespace russet::runtime
