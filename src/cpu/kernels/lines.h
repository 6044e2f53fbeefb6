#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "cpu/kernels/stream.h"

// Kernels that reduce each line (the elements along one axis), and may then normalize it by the
// result.
// A line belongs to one thread. With `rounds` the results are rounded to fp16.

namespace russet::kernels {

/// A tensor seen as [outer, size, inner], with its lines along the middle axis.
struct Lines {
  int64_t outer;
  int64_t size;
  int64_t inner;

  int64_t count() const { return outer * inner; }
  /// The offset of a line's first element. The rest follow `inner` apart.
  int64_t start(int64_t line) const { return line / inner * size * inner + line % inner; }
};

enum class Reduction { sum, mean, sum_abs, sum_square, max, min };

/// `y` is [outer, inner]. A line with a NaN gives NaN.
void reduce(Reduction reduction, const float* x, float* y, const Lines& lines, ThreadPool& pool);

/// May work in place.
void softmax(const float* x, float* y, const Lines& lines, bool rounds, ThreadPool& pool);

struct Normalization {
  /// If true, (x - mean) / sqrt(variance + epsilon). If not, x / sqrt(sum of squares + epsilon).
  bool centers = true;
  float epsilon = 0;
  /// The factor and the offset for each position in a line. Either may be null.
  const float* gamma = nullptr;
  const float* beta = nullptr;
};

void normalize(const Normalization& normalization, const float* x, float* y, const Lines& lines,
               bool rounds, ThreadPool& pool);

/// x * scale + shift, with a scale and a shift for each position in a line.
void scale_lines(const Source& x, const float* scale, const float* shift, const Sink& y,
                 const Lines& lines, ThreadPool& pool);

}  // namespace russet::kernels
