#pragma once

#include "base/thread_pool.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

/// Turns fp32 ops and their constants into fp16, with casts around those that stay and at the
/// function's inputs and outputs. Values keep their names. Constants are converted as they are
/// read, so `pool` must outlive them.
void convert_to_fp16(ir::Function& function, const Recipe& recipe, ThreadPool& pool,
                     const Recorder& recorder);

}  // namespace russet::optimize
