#pragma once

#include "optimize/rounding/error_feedback.h"
#include "russet/compress.h"

namespace russet::optimize {

/// A row's weights are its scale times the entries of its table that its indices name.
struct FittedPalette {
  /// fp32 [tables, entries], ascending. With channel scales they are whole numbers that int8 holds.
  Tensor tables;
  /// fp32 [rows], exact in the weight's type. All are 1 without channel scales.
  Tensor scales;
  /// uint8, in the shape of the matrix.
  Tensor indices;
  double loss = 0;
};

/// Chooses tables, scales and indices together, for the least error in the layer's output. `mask`
/// is null, or 0 for each element that is pruned. `as_stored` gives what tables without channel
/// scales will decode to.
FittedPalette fit_palette(const ErrorFeedback& feedback, const Palettization& palette,
                          const uint8_t* mask, DType real,
                          FunctionRef<Tensor(const Tensor& tables)> as_stored);

}  // namespace russet::optimize
