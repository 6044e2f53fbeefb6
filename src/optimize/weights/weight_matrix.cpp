#include "optimize/weights/weight_matrix.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/kernels/copy.h"
#include "cpu/kernels/unpack.h"

namespace russet::optimize {
namespace {

/// Sizes or strides, with those of the output and the input first.
Shape reordered(const Shape& sizes, WeightAxes axes) {
  Shape result = {sizes[axes.output], sizes[axes.input]};
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (axis != axes.output && axis != axes.input) result.push_back(sizes[axis]);
  }
  return result;
}

}  // namespace

Shape matrix_shape(const Shape& shape, WeightAxes axes) {
  const Shape sizes = reordered(shape, axes);
  return {sizes[0], sizes[1], sizes.slice(2).count()};
}

Tensor to_matrix(const Tensor& weight, WeightAxes axes, ThreadPool& pool) {
  const Shape& shape = weight.shape();
  if (axes == WeightAxes()) return weight.reshaped(matrix_shape(shape, axes));
  Tensor matrix(weight.dtype(), reordered(shape, axes));
  kernels::copy(
      {weight.bytes().data(), weight.dtype(), matrix.shape(), reordered(shape.strides(), axes)},
      matrix.mutable_view(), pool);
  return matrix.reshaped(matrix_shape(shape, axes));
}

Tensor from_matrix(const Tensor& matrix, const Shape& shape, WeightAxes axes, ThreadPool& pool) {
  if (axes == WeightAxes()) return matrix.reshaped(shape);
  Tensor weight(matrix.dtype(), shape);
  const Shape sizes = reordered(shape, axes);
  kernels::copy(
      matrix.reshaped(sizes).view(),
      {weight.mutable_bytes().data(), weight.dtype(), sizes, reordered(shape.strides(), axes)},
      pool);
  return weight;
}

void for_each_run(const Tensor& matrix, int64_t length, ThreadPool& pool,
                  FunctionRef<void(int64_t run, std::span<const float> values)> visit) {
  // Enough to be worth a task, and few enough to stay in cache.
  const int64_t per_task = ceil_div(1 << 13, length);
  const int64_t runs = matrix.count() / length;
  std::vector<std::vector<float>> buffers(pool.size());
  pool.run(ceil_div(runs, per_task), [&](int64_t task, int worker) {
    const int64_t first = task * per_task;
    const int64_t count = std::min(per_task, runs - first);
    std::vector<float>& values = buffers[worker];
    values.resize(count * length);
    kernels::widen(matrix, first * length, count * length, values.data());
    for (int64_t i = 0; i < count; ++i) {
      visit(first + i, std::span(values).subspan(i * length, length));
    }
  });
}

std::span<uint8_t> codes_of(Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  return {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()};
}

}  // namespace russet::optimize
