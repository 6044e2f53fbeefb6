// Depthwise convolutions of any shape. bands.cpp is faster for the common ones.

#include <algorithm>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// The taps of one axis that read the input, not its padding.
Span inner_taps(const WindowAxis& axis, int64_t out) {
  if (axis.source(out, 0) >= 0 && axis.source(out, axis.kernel - 1) < axis.input) {
    return {0, axis.kernel};
  }
  return {axis.first_tap(out), axis.end_tap(out) - axis.first_tap(out)};
}

/// The lines of the input that one row of the output reads, and their weights.
class RowTaps {
 public:
  RowTaps(const Sliding& sliding, const float* x, const float* weights, int64_t row)
      : first_pixel_(row * sliding.window[2].output), x_(x), weights_(weights) {
    const auto& [depth, height, width] = sliding.window;
    const PixelRow at = locate_row(row, depth.output, height.output);
    const Span z = inner_taps(depth, at.z);
    const Span y = inner_taps(height, at.y);
    const int64_t line = width.input * sliding.channels;
    const int64_t taps = width.kernel * sliding.channels;
    // With a single tap the dilation is unbounded, so its unused step could overflow.
    z_ = {z.count, z.count > 1 ? depth.dilation * height.input * line : 0, height.kernel * taps};
    y_ = {y.count, y.count > 1 ? height.dilation * line : 0, taps};
    if (z.count == 0 || y.count == 0) return;
    const int64_t plane = at.image * depth.input + depth.source(at.z, z.first);
    x_ += (plane * height.input + height.source(at.y, y.first)) * line;
    weights_ += (z.first * height.kernel + y.first) * taps;
  }

  int64_t first_pixel() const { return first_pixel_; }

  /// Calls `body(x, weights)` for each line.
  template <typename Body>
  HWY_INLINE void for_lines(const Body& body) const {
    for (int64_t z = 0; z < z_.count; ++z) {
      for (int64_t y = 0; y < y_.count; ++y) {
        body(x_ + z * z_.x_step + y * y_.x_step,
             weights_ + z * z_.weight_step + y * y_.weight_step);
      }
    }
  }

 private:
  struct Taps {
    int64_t count;
    int64_t x_step;
    int64_t weight_step;
  };

  int64_t first_pixel_;
  const float* x_;
  const float* weights_;
  Taps z_;
  Taps y_;
};

/// Sums some channels of one pixel.
void sum_pixel(const Sliding& sliding, const RowTaps& row, int64_t out, Span channels,
               float* sums) {
  const WindowAxis& width = sliding.window[2];
  const Span taps = inner_taps(width, out);
  for_vectors(channels.count, [&](int64_t c, auto lanes) RUSSET_LOOP_BODY {
    const int64_t channel = channels.first + c;
    Floats sum = splat(0);
    row.for_lines([&](const float* x, const float* weights) RUSSET_LOOP_BODY {
      for (int64_t k = taps.first; k < taps.first + taps.count; ++k) {
        sum = hn::MulAdd(load(x + width.source(out, k) * sliding.channels + channel, lanes),
                         load(weights + k * sliding.channels + channel, lanes), sum);
      }
    });
    store(sum, sums + c);
  });
}

void convolve_row(const Sliding& sliding, const RowTaps& row,
                  const EpilogueKernel& epilogue_kernel) {
  constexpr int64_t kChannels = 512;
  HWY_ALIGN float sums[kChannels];
  for (int64_t out = 0; out < sliding.window[2].output; ++out) {
    for (int64_t part = 0; part * kChannels < sliding.channels; ++part) {
      const Span channels = part_of(sliding.channels, kChannels, part);
      sum_pixel(sliding, row, out, channels, sums);
      apply_epilogue(epilogue_kernel, {row.first_pixel() + out, 1}, channels, sums, kChannels);
    }
  }
}

}  // namespace

void convolve_depthwise(const Sliding& sliding, const float* x, const float* weights,
                        const Epilogue& epilogue, ThreadPool& pool) {
  const Window& window = sliding.window;
  const EpilogueKernel epilogue_kernel(epilogue);
  const int64_t rows = sliding.batch * window[0].output * window[1].output;
  const int64_t work = window[2].output * sliding.channels * volume(window, &WindowAxis::kernel);
  pool.split(rows, row_grain(work), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      convolve_row(sliding, RowTaps(sliding, x, weights, row), epilogue_kernel);
    }
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(convolve_depthwise);

void convolve_depthwise(const Sliding& sliding, const float* x, const float* weights,
                        const Epilogue& epilogue, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_depthwise)(sliding, x, weights, epilogue, pool);
}

}  // namespace russet::kernels
#endif
