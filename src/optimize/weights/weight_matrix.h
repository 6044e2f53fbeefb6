#pragma once

#include <span>

#include "base/thread_pool.h"
#include "russet/tensor.h"

// Encoders see every weight as a "matrix" of [outputs, inputs, taps], where the taps are all its
// other axes. A channel, a group of channels or a block of inputs is then a run of elements.

namespace russet::optimize {

struct WeightAxes {
  int output = 0;
  int input = 1;

  auto operator<=>(const WeightAxes&) const = default;
};

Shape matrix_shape(const Shape& shape, WeightAxes axes);

// These copy only if the order of the elements changes.
Tensor to_matrix(const Tensor& weight, WeightAxes axes, ThreadPool& pool);
Tensor from_matrix(const Tensor& matrix, const Shape& shape, WeightAxes axes, ThreadPool& pool);

/// Visits each run of `length` elements, which divides their count, as floats and in parallel.
void for_each_run(const Tensor& matrix, int64_t length, ThreadPool& pool,
                  FunctionRef<void(int64_t run, std::span<const float> values)> visit);

/// The elements of an int8 or uint8 tensor.
std::span<uint8_t> codes_of(Tensor& tensor);

}  // namespace russet::optimize
