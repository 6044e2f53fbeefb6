#pragma once

#include <cstdint>

#include "cpu/kernels/activation.h"
#include "cpu/kernels/stream.h"

namespace russet::kernels {

/// The ops fused onto the sums of a product or a convolution before they are stored, in the order
/// of the fields. Null ones are skipped.
struct Epilogue {
  /// Whether the sums are int32. They then have scales.
  bool has_integers = false;
  /// One for each column.
  const float* scales = nullptr;
  /// One for each column.
  const float* bias = nullptr;
  /// A `quantize`, and the `dequantize` of its codes.
  Encoding quantize;
  Encoding dequantize;
  /// Added, and laid out as the output is.
  Source residual;
  Activation activation;
  Sink output;

  /// The sum at (row, column) goes to the element `origin + row * stride + first_column + column`.
  int64_t origin = 0;
  int64_t stride = 0;
  /// Columns to skip, here and in `scales` and `bias`, which belong to other groups.
  int64_t first_column = 0;
};

}  // namespace russet::kernels
