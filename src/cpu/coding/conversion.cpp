#include "cpu/coding/conversion.h"

#include "cpu/kernels/copy.h"

namespace russet::cpu {

Tensor converted(const Tensor& tensor, DType dtype, ThreadPool& pool) {
  Tensor copy(dtype, tensor.shape());
  kernels::copy(tensor.view(), copy.mutable_view(), pool);
  return copy;
}

}  // namespace russet::cpu
