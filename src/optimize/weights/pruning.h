#pragma once

#include "base/thread_pool.h"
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

}  // namespace russet::optimize
