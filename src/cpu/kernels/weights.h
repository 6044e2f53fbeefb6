#pragma once

#include <cstdint>
#include <optional>

#include "cpu/kernels/coded_weight.h"

namespace russet::kernels {

/// How the blocks of a coded weight lie on its rows, if their codes can be multiplied undecoded.
struct RowCoding {
  static constexpr int64_t kMaxLength = 32768;
  static constexpr int64_t kMaxScales = 1024;
  /// So many neighbouring codes share a vector's lane, and must share a block.
  static constexpr int64_t codes_per_lane(int bits) { return bits <= 4 ? 8 : 4; }

  int64_t rows_per_table = 1;
  int64_t rows_per_scale = 1;
  int64_t scales_per_row = 1;
};

/// Nothing unless the weight is a matrix with rows of `length` codes, each with at most one table.
std::optional<RowCoding> row_coding(const CodedWeight& weight, int64_t length);

/// The right side of a product, read as it is stored. Its element (row, i) is at the position
/// `first + row * stride + i`.
struct Weights {
  const void* data = nullptr;
  /// fp16 or fp32; int8 for an integer product; or the type of the codes.
  DType dtype = DType::fp32;
  int64_t first = 0;
  int64_t stride = 0;
  /// Whether the weights are stored as [columns, depth], as in a linear layer, and not as [depth,
  /// columns].
  bool transposed = false;
  /// Whether transposed weights come from arrange_in_panels(). Only a panel's first row then has a
  /// position.
  bool in_panels = false;
  /// Set if the weights have to be decoded.
  const CodedWeight* coded = nullptr;
  /// Set if they need not be, in a product of few rows.
  std::optional<RowCoding> row_coding;

  int64_t position(int64_t row) const { return first + row * stride; }
  template <typename T>
  const T* row(int64_t index) const {
    return static_cast<const T*>(data) + position(index);
  }
};

}  // namespace russet::kernels
