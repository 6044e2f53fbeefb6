#pragma once

#include <memory>

#include "base/convert.h"
#include "base/fail.h"
#include "ir/constant.h"

// The same bytes as another type and shape. The ops of iOS16 hold packed codes as plain bytes.

namespace russet::ir {

inline DType index_type(int bits) { return dtype_named(fmt::format("uint{}", bits)).value(); }

inline Tensor reinterpreted(const Tensor& tensor, DType dtype, const Shape& shape) {
  const int64_t size = std::ssize(tensor.bytes());
  require(size == byte_size(dtype, shape.count()), "{} bytes are not {} {}", size, dtype, shape);
  return {dtype, shape, tensor.bytes().data(), std::make_shared<Tensor>(tensor)};
}

inline Constant reinterpreted(const Constant& constant, DType dtype, const Shape& shape) {
  return {dtype, shape, [=] { return reinterpreted(constant.tensor(), dtype, shape); }};
}

}  // namespace russet::ir
