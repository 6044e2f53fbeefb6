#pragma once

#include <span>

#include "russet/tensor.h"

namespace russet::backend {

/// A sum of x y^T over pairs of vectors, such as a Hessian, which stays on a device until it is
/// read. One thread may use it at a time.
class OuterSum {
 public:
  virtual ~OuterSum() = default;

  /// The vectors are the columns of two fp32 matrices.
  virtual void add(const TensorView& left, const TensorView& right) = 0;
  /// Adds it to a row-major matrix.
  virtual void add_to(std::span<float> matrix) const = 0;
};

}  // namespace russet::backend
