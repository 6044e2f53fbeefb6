#pragma once

#include <memory>

#include "base/arithmetic.h"
#include "cpu/kernels/gemm.h"
#include "cpu/lowering.h"

// How tensors become the operands of products.

namespace russet::cpu {

/// The buffer behind a kernel's Weights.
class PlannedWeights {
 public:
  /// Reads a float value in `layout`. If that is how the model stores it, it is read from there,
  /// compressed or not.
  PlannedWeights(Lowering& plan, ir::ValueId value, const Layout& layout, int64_t stride,
                 bool transposed);
  PlannedWeights(In<float> buffer, int64_t stride, bool transposed)
      : weights_{.stride = stride, .transposed = transposed}, buffer_{buffer.id} {}

  /// A convolution's weight, for so many rows. Where that repays it, a plain fp16 one is copied
  /// into panels.
  static PlannedWeights of_filters(Lowering& plan, ir::ValueId value, int64_t rows);

  /// The matrix that starts at the element `first`.
  kernels::Weights in(const Frame& frame, int64_t first = 0) const;

 private:
  kernels::Weights weights_;
  In<void> buffer_;
  std::shared_ptr<const kernels::CodedWeight> coded_;
};

/// A tensor in some layout, seen as a stack of matrices. Strides are in elements.
struct Matrices {
  ir::ValueId value;
  Layout layout;
  /// Zero along the axes of the stack that are broadcast.
  Shape stack_strides;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  /// Where a matrix starts. They are numbered row-major in `stack`.
  int64_t start(const Shape& stack, int64_t index) const;
};

/// Sees the axes `row` and `column` as matrices, and the others as a stack, which is broadcast to
/// `stack_rank`. A negative axis is one of size 1 that the tensor lacks.
Matrices matrices_of(const Lowering& plan, ir::ValueId value, const Layout& layout, int row,
                     int column, int stack_rank);

/// The same, in the layout that the value has if its rows or its columns are contiguous there.
Matrices matrices_in_place(const Lowering& plan, ir::ValueId value, int row, int column,
                           int stack_rank);

/// Matrices with contiguous rows or columns, as the right side of a product.
PlannedWeights weights_of(Lowering& plan, const Matrices& matrices);

/// For profiles: the work of multiplying so many rows by so many weights.
inline int64_t product_flops(int64_t rows, int64_t weights) {
  return checked_mul(2, checked_mul(rows, weights));
}

/// The offsets of the elements of an array, in row-major order.
class PlannedOffsets {
 public:
  PlannedOffsets(Lowering& plan, const Shape& shape, const Shape& strides);

  kernels::Offsets in(const Frame& frame) const { return {stride_, frame[table_]}; }

 private:
  int64_t stride_ = 1;
  In<int64_t> table_;
};

}  // namespace russet::cpu
