#pragma once

#include "cpu/kernels/gemm.h"

namespace russet::optimize {

/// A row-major matrix of floats from some corner on, or its transpose.
struct Panel {
  float* data;
  int64_t stride;
  bool transposed = false;

  float* row(int64_t index) const { return data + index * stride; }
  Panel from(int64_t first_row, int64_t first_column) const {
    return {row(first_row) + first_column, stride};
  }
  Panel transpose() const { return {data, stride, !transposed}; }
};

/// sum [rows, columns] += left [rows, depth] times right [depth, columns].
inline void add_product(Panel sum, Panel left, Panel right, int64_t rows, int64_t depth,
                        int64_t columns, ThreadPool& pool) {
  if (depth == 0) return;
  const kernels::Product product = {
      .rows = rows,
      .depth = depth,
      .columns = columns,
      .inputs = {left.data,
                 {left.transposed ? 1 : left.stride},
                 {left.transposed ? left.stride : 1}},
      .weights = {.data = right.data, .stride = right.stride, .transposed = right.transposed},
      .epilogue = {.residual = {sum.data}, .output = {sum.data}, .stride = sum.stride}};
  kernels::multiply(
      1, [&](int64_t) { return product; }, pool);
}

}  // namespace russet::optimize
