#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "base/thread_pool.h"
#include "cpu/kernels/epilogue.h"
#include "cpu/kernels/weights.h"

namespace russet::kernels {

/// What the 32-bit words of a product's left side hold. The integer kinds multiply int8 weights,
/// and their sums are exact.
enum class Arithmetic {
  floats,  ///< One float.
  pairs,   ///< Two int16.
  quads,   ///< Four bytes: uint8 for VNNI, and int8 for Arm's dot products.
};

constexpr int64_t elements_per_word(Arithmetic arithmetic) {
  return int64_t{1} << static_cast<int>(arithmetic);
}

/// What the codes in those words are, before they are widened.
constexpr DType staged_dtype([[maybe_unused]] Arithmetic arithmetic) {
#ifdef __aarch64__
  if (arithmetic == Arithmetic::quads) return DType::int8;
#endif
  return DType::uint8;
}

/// The faster of the integer kinds on this processor.
Arithmetic integer_arithmetic();

/// The positions along one axis of a matrix: those in a table, or else evenly spaced.
struct Offsets {
  int64_t stride = 1;
  const int64_t* table = nullptr;

  int64_t operator[](int64_t index) const {
    return table != nullptr ? table[index] : index * stride;
  }
};

/// The left side of a product, whose word (row, k) lies at `rows[row] + depth[k]`. With tables this
/// describes the windows of a convolution, so that no im2col copy is needed.
struct Inputs {
  const void* data = nullptr;
  Offsets rows;
  Offsets depth;

  /// Without the rows before one.
  Inputs from_row(int64_t row) const {
    if (rows.table != nullptr) return {data, {.table = rows.table + row}, depth};
    return {static_cast<const float*>(data) + rows[row], rows, depth};
  }
};

/// [rows, depth] times [depth, columns]. The depth counts words.
struct Product {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  Arithmetic arithmetic = Arithmetic::floats;
  Inputs inputs;
  Weights weights;
  /// The initial value of each column's integer accumulator. Null for zeros.
  const int32_t* starts = nullptr;
  Epilogue epilogue;
};

/// Panels have room for a multiple of so many words of depth.
inline constexpr int64_t kPackStep = 8;

/// Whether weights that multiply so many rows are worth a copy that is in panels already.
bool repays_panels(int64_t rows);
/// That copy, as [columns, stride], of fp16 weights or of pairs whose first axis is the columns.
Tensor arrange_in_panels(const Tensor& weights, Arithmetic arithmetic);
/// Its stride, in elements, for a depth in words.
constexpr int64_t stride_in_panels(int64_t depth, Arithmetic arithmetic) {
  return round_up(depth, kPackStep) * elements_per_word(arithmetic);
}

/// Computes `count` products that differ only in where their operands lie.
void multiply(int64_t count, FunctionRef<Product(int64_t)> product_at, ThreadPool& pool);

}  // namespace russet::kernels
