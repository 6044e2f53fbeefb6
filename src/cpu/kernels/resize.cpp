#include "cpu/kernels/resize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/resize.cpp"
#include "cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

HWY_INLINE Floats mix(Floats low, Floats high, Floats weight) {
  return hn::MulAdd(high, weight, low * (splat(1) - weight));
}

HWY_INLINE void blend(const float* low, const float* high, float weight, bool to_half, float* y,
                      int64_t count) {
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    const Floats mixed = mix(load(low + i, n), load(high + i, n), splat(weight));
    store(to_half ? round_to_half(mixed) : mixed, y + i, n);
  });
}

void interpolate_row(const ResizeAxis& axis, int64_t inner, const float* x, float* y) {
  if (inner == 1) {
    for_vectors(axis.to, [&](int64_t i, auto n) HWY_ATTR {
      const Floats low = hn::GatherIndex(kFloats, x, load(axis.low + i, n));
      const Floats high = hn::GatherIndex(kFloats, x, load(axis.high + i, n));
      store(mix(low, high, load(axis.weight + i, n)), y + i, n);
    });
    return;
  }
  for (int64_t i = 0; i < axis.to; ++i) {
    blend(x + axis.low[i] * inner, x + axis.high[i] * inner, axis.weight[i], false, y + i * inner,
          inner);
  }
}

/// Makes the output rows in [begin, end). An output row blends two neighbouring input rows, so the
/// last even one and the last odd one are kept, already interpolated horizontally, for the rows
/// that follow.
void bilinear_rows(const Resize& resize, const float* x, float* y, bool to_half, float* scratch,
                   int64_t begin, int64_t end) {
  const int64_t length = resize.columns.to * resize.inner;
  int64_t cached[2] = {-1, -1};
  const auto interpolated = [&](int64_t row) HWY_ATTR {
    float* slot = scratch + row % 2 * length;
    if (cached[row % 2] != row) {
      interpolate_row(resize.columns, resize.inner, x + row * resize.columns.from * resize.inner,
                      slot);
      cached[row % 2] = row;
    }
    return slot;
  };
  for (int64_t row = begin; row < end; ++row) {
    const int64_t first = row / resize.rows.to * resize.rows.from;
    const int64_t i = row % resize.rows.to;
    blend(interpolated(first + resize.rows.low[i]), interpolated(first + resize.rows.high[i]),
          resize.rows.weight[i], to_half, y + row * length, length);
  }
}

void sample_point(const PaddedImages& images, const ImagePoint& point, float* y) {
  // Anything further out is padding all the same, and might not fit an integer.
  const double row = std::clamp(point.row, -1.0, static_cast<double>(images.height));
  const double column = std::clamp(point.column, -1.0, static_cast<double>(images.width));
  if (std::isnan(row + column)) {
    std::fill_n(y, images.channels, std::numeric_limits<float>::quiet_NaN());
    return;
  }
  const double top = std::floor(row);
  const double left = std::floor(column);
  const double down[2] = {1 - (row - top), row - top};
  const double across[2] = {1 - (column - left), column - left};

  const float* pixels[4];
  float weights[4];
  int inside = 0;
  float padding = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const auto weight = static_cast<float>(down[corner / 2] * across[corner % 2]);
    const int64_t r = static_cast<int64_t>(top) + corner / 2;
    const int64_t c = static_cast<int64_t>(left) + corner % 2;
    if (weight == 0) continue;
    if (r < 0 || r >= images.height || c < 0 || c >= images.width) {
      padding += weight * images.padding;
      continue;
    }
    pixels[inside] =
        images.pixels + ((point.image * images.height + r) * images.width + c) * images.channels;
    weights[inside++] = weight;
  }
  for_vectors(images.channels, [&](int64_t i, auto n) HWY_ATTR {
    Floats sum = splat(padding);
    for (int k = 0; k < inside; ++k)
      sum = hn::MulAdd(load(pixels[k] + i, n), splat(weights[k]), sum);
    store(sum, y + i, n);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {
namespace {

/// The grain size, in output elements.
constexpr int64_t kGrain = 1 << 14;

HWY_EXPORT(bilinear_rows);
HWY_EXPORT(sample_point);

void repeat_columns(const ResizeAxis& axis, int64_t inner, const uint32_t* x, uint32_t* y) {
  const int32_t* columns = axis.low;
  if (inner == 1) {
    std::transform(columns, columns + axis.to, y, [x](int32_t column) { return x[column]; });
    return;
  }
  for (int64_t i = 0; i < axis.to; ++i) std::copy_n(x + columns[i] * inner, inner, y + i * inner);
}

}  // namespace

void resize_nearest(const Resize& resize, const uint32_t* x, uint32_t* y, ThreadPool& pool) {
  const ResizeAxis& rows = resize.rows;
  const int64_t length = resize.columns.to * resize.inner;
  pool.split(resize.outer * rows.to, ceil_div(kGrain, length), [&](int64_t begin, int64_t end) {
    int64_t previous = -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t source = row / rows.to * rows.from + rows.low[row % rows.to];
      uint32_t* out = y + row * length;
      if (source == previous) {
        std::copy_n(out - length, length, out);
      } else {
        repeat_columns(resize.columns, resize.inner,
                       x + source * resize.columns.from * resize.inner, out);
      }
      previous = source;
    }
  });
}

void resize_bilinear(const Resize& resize, const float* x, float* y, bool to_half, float* scratch,
                     ThreadPool& pool) {
  const int64_t rows = resize.outer * resize.rows.to;
  const int64_t length = resize.columns.to * resize.inner;
  // Each task starts by interpolating two rows, so tasks should be few.
  const int64_t each = std::max(ceil_div(kGrain, length), ceil_div(rows, int64_t{2} * pool.size()));
  pool.run(ceil_div(rows, each), [&](int64_t task, int worker) {
    HWY_DYNAMIC_DISPATCH(bilinear_rows)
    (resize, x, y, to_half, scratch + 2 * length * worker, task * each,
     std::min(rows, (task + 1) * each));
  });
}

void sample_points(const PaddedImages& images, FunctionRef<ImagePoint(int64_t)> locate,
                   int64_t count, float* y, ThreadPool& pool) {
  // Locating a point costs about as much as this many channels.
  constexpr int64_t kOverhead = 64;
  pool.split(count, ceil_div(kGrain, images.channels + kOverhead), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      HWY_DYNAMIC_DISPATCH(sample_point)(images, locate(i), y + i * images.channels);
    }
  });
}

}  // namespace russet::kernels
#endif
