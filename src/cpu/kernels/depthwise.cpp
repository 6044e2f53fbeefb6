#include <algorithm>
#include <span>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// Neighbouring pixels that are computed together. Most networks end on feature maps 7 wide.
constexpr int kStrip = 7;
/// Rows that are computed together, so that the inputs they share stay in the L1 cache.
constexpr int64_t kBand = 7;

/// The taps of one axis that read the input, not its padding.
Span inner_taps(const WindowAxis& axis, int64_t out) {
  if (axis.source(out, 0) >= 0 && axis.source(out, axis.kernel - 1) < axis.input) {
    return {0, axis.kernel};
  }
  return {axis.first_tap(out), axis.end_tap(out) - axis.first_tap(out)};
}

/// The lines of the input that one row of the output reads, and their weights.
class Row {
 public:
  Row() = default;
  Row(const Sliding& sliding, const float* x, const float* weights, int64_t row)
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

/// Sums one vector of channels for a strip, and loads each input once for all that read it.
template <int kTaps, int kStride>
HWY_INLINE void sum_strip(const Sliding& sliding, const Row& row, int64_t out, int64_t channel,
                          Floats (&sums)[kStrip][1]) {
  constexpr int kInputs = (kStrip - 1) * kStride + kTaps;
  const WindowAxis& width = sliding.window[2];
  const int64_t channels = sliding.channels;
  const int64_t first = out * kStride - width.pad_before;
  RUSSET_UNROLL for (auto& sum : sums) sum[0] = splat(0);
  row.for_lines([&](const float* x, const float* taps) RUSSET_LOOP_BODY {
    Floats weights[kTaps];
    RUSSET_UNROLL for (int k = 0; k < kTaps; ++k) weights[k] = load(taps + k * channels + channel);
    RUSSET_UNROLL for (int i = 0; i < kInputs; ++i) {
      const bool is_padding = (i < kTaps / 2 && first + i < 0) ||
                              (i >= kInputs - kTaps / 2 && first + i >= width.input);
      const Floats input =
          is_padding ? splat(0) : keep_in_register(load(x + (first + i) * channels + channel));
      RUSSET_UNROLL for (int p = 0; p < kStrip; ++p) {
        const int k = i - p * kStride;
        if (k >= 0 && k < kTaps) sums[p][0] = hn::MulAdd(input, weights[k], sums[p][0]);
      }
    }
  });
}

/// For the common filters. A last strip or vector that would pass the end is moved back to overlap
/// the one before.
template <int kTaps, int kStride>
HWY_FLATTEN void by_strips(const Sliding& sliding, std::span<const Row> band,
                           const EpilogueKernel& epilogue_kernel) {
  const int64_t pixels = sliding.window[2].output;
  for (int64_t next = 0; next < pixels; next += kStrip) {
    const int64_t out = std::min(next, pixels - kStrip);
    for (int64_t c = 0; c < sliding.channels; c += kLanes) {
      const int64_t channel = std::min(c, sliding.channels - kLanes);
      for (const Row& row : band) {
        Floats sums[kStrip][1];
        sum_strip<kTaps, kStride>(sliding, row, out, channel, sums);
        if (epilogue_kernel.is_complete()) {
          epilogue_kernel(sums, row.first_pixel() + out, channel);
          continue;
        }
        HWY_ALIGN float stored[kStrip * kLanes];
        RUSSET_UNROLL for (int p = 0; p < kStrip; ++p) store(sums[p][0], stored + p * kLanes);
        apply_epilogue(epilogue_kernel, {row.first_pixel() + out, kStrip}, {channel, kLanes},
                       stored, kLanes);
      }
    }
  }
}

/// Sums some channels of one pixel.
void sum_pixel(const Sliding& sliding, const Row& row, int64_t out, Span channels, float* sums) {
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

/// For any filter.
void by_pixels(const Sliding& sliding, std::span<const Row> band,
               const EpilogueKernel& epilogue_kernel) {
  constexpr int64_t kChannels = 512;
  HWY_ALIGN float sums[kChannels];
  for (const Row& row : band) {
    for (int64_t out = 0; out < sliding.window[2].output; ++out) {
      for (int64_t part = 0; part * kChannels < sliding.channels; ++part) {
        const Span channels = part_of(sliding.channels, kChannels, part);
        sum_pixel(sliding, row, out, channels, sums);
        apply_epilogue(epilogue_kernel, {row.first_pixel() + out, 1}, channels, sums, kChannels);
      }
    }
  }
}

decltype(&by_pixels) band_kernel(const Sliding& sliding) {
  const WindowAxis& width = sliding.window[2];
  const auto has = [&](int64_t taps, int64_t stride) {
    return width.kernel == taps && width.stride == stride && width.dilation == 1 &&
           std::max(width.pad_before, width.pad_after) <= taps / 2 && width.output >= kStrip &&
           sliding.channels >= kLanes;
  };
  if (has(3, 1)) return by_strips<3, 1>;
  if (has(3, 2)) return by_strips<3, 2>;
  if (has(5, 1)) return by_strips<5, 1>;
  if (has(5, 2)) return by_strips<5, 2>;
  if (has(7, 1)) return by_strips<7, 1>;
  return by_pixels;
}

}  // namespace

void convolve_depthwise(const Sliding& sliding, const float* x, const float* weights,
                        const Epilogue& epilogue, ThreadPool& pool) {
  const Window& window = sliding.window;
  const EpilogueKernel epilogue_kernel(epilogue);
  const auto kernel = band_kernel(sliding);
  const int64_t rows = sliding.batch * window[0].output * window[1].output;
  const int64_t work = window[2].output * sliding.channels * volume(window, &WindowAxis::kernel);
  const int64_t grain = std::max(row_grain(work), std::min(kBand, ceil_div(rows, pool.size())));
  pool.split(rows, grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    while (begin < end) {
      Row band[kBand];
      const size_t count = std::min(kBand, end - begin);
      for (size_t i = 0; i < count; ++i) band[i] = Row(sliding, x, weights, begin++);
      kernel(sliding, {band, count}, epilogue_kernel);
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
