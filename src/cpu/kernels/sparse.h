#pragma once

#include <cstdint>

#include "russet/tensor.h"

// A mask is a uint1 tensor that marks the elements of a dense one that a sparse one stores.

namespace russet::kernels {

int64_t count_marked(const Tensor& mask);

/// Scatters the `stored` 32-bit elements to the marked positions, and zeroes the rest.
void spread(const Tensor& mask, const uint32_t* stored, uint32_t* dense);

/// Collects the marked elements.
void collect(const Tensor& mask, const float* dense, float* stored);

}  // namespace russet::kernels
