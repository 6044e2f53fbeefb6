#pragma once

#include <optional>

#include "cpu/kernels/convolution.h"
#include "cpu/streams.h"

namespace russet::cpu {

/// A `conv` or a `linear` whose input is dequantized with one scale, and whose weight is int8 with
/// no zero point and at most one scale for each output.
struct IntegerLayer {
  Encoded codes;
  kernels::CodedWeight weight;

  /// What each output's sums are multiplied by.
  Tensor sum_scales() const;
};

std::optional<IntegerLayer> integer_layer(const ops::Call& call, const Lowering& plan);

/// Emits an IntegerLayer as a product, and returns whether it did. The input and the output are in
/// `layout`, which has their channels last.
bool emit_integer_product(const ops::Call& call, const kernels::Sliding& sliding, int64_t groups,
                          const Layout& layout, Lowering& plan);

}  // namespace russet::cpu
