#pragma once

#include "base/thread_pool.h"
#include "optimize/rounding/hessians.h"
#include "russet/compress.h"

namespace russet::optimize {

/// The channels that pruning looks at together: `length` neighbours along an axis of a matrix.
struct PruningPattern {
  int axis;
  int64_t length;
};
PruningPattern pattern_of(const Pruning& pruning);

/// An fp32 copy of a finite matrix, with zeros for what is pruned. Of equals, the first go. The
/// pattern's length must divide its axis.
Tensor prune(const Tensor& matrix, const Pruning& pruning, ThreadPool& pool);

/// The same, but an element's size is its magnitude times that of its input, as in Wanda (Sun et
/// al., 2023). There is a Hessian for each group of rows.
Tensor prune_by_effect(const Tensor& matrix, const Pruning& pruning,
                       std::span<const Hessian> hessians, ThreadPool& pool);

}  // namespace russet::optimize
