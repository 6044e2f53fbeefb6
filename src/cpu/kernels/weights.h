#pragma once

#include <cstdint>

#include "cpu/kernels/coded_weight.h"

namespace russet::kernels {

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
  /// Set if the weights have to be decoded.
  const CodedWeight* coded = nullptr;
  /// Whether the rounding of decoded weights to their own type may be skipped.
  bool may_skip_rounding = false;

  int64_t position(int64_t row) const { return first + row * stride; }
  template <typename T>
  const T* row(int64_t index) const {
    return static_cast<const T*>(data) + position(index);
  }
};

}  // namespace russet::kernels
