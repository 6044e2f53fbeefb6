#pragma once

#include <vector>

#include "optimize/ranges/encoding.h"
#include "optimize/rounding/hessians.h"

namespace russet::optimize {

/// Like round_to_nearest(), but it keeps the error of the layer's output small instead of that of
/// its weight.
Tensor round_with_gptq(const Tensor& matrix, const std::vector<Encoding>& encodings, DType real,
                       const Hessian& hessian, ThreadPool& pool);

}  // namespace russet::optimize
