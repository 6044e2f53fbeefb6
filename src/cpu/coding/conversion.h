#pragma once

#include "base/thread_pool.h"
#include "russet/tensor.h"

namespace russet::cpu {

/// A copy in another type. Unlike Tensor::as(), it is vectorized and never shares the elements.
Tensor converted(const Tensor& tensor, DType dtype, ThreadPool& pool);

}  // namespace russet::cpu
