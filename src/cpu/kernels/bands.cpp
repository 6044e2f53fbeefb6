// The depthwise convolutions of mobile networks. A task takes one block of channels in a band of
// rows. It first gathers or computes its inputs, as floats that stay in the cache and lie at fixed
// distances. So the widest tensor of an inverted residual block is never written.

#include <algorithm>
#include <utility>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/bands.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// The channels of a block.
constexpr int64_t kBlock = kTileColumns;
/// The floats of a band's inputs, unless its rows are very long.
constexpr int64_t kBandFloats = 32768;
/// So many sums are still in the L1 cache when the epilogue reads them.
constexpr int64_t kFreshBandSums = 2048;
/// The most pixels that a strip reads beyond either end of a row, and then ignores.
constexpr int64_t kOverhang = 4;
constexpr int64_t kMaxKernel = 7;

/// How an image is cut into bands, and where a worker keeps the parts of one.
class Banding {
 public:
  explicit Banding(const Sliding& sliding) : height_(sliding.window[1]), width_(sliding.window[2]) {
    // Neighbours both need the rows between them, which is to be a small part of their work.
    const int64_t least = std::max<int64_t>(8 * (height_.kernel - height_.stride), 1);
    const int64_t inputs = std::max(kBandFloats / kBlock / width_.input, least);
    count_ = ceil_div(height_.output, ceil_div(inputs, height_.stride));
    const int64_t most = (ceil_div(height_.output, count_) - 1) * height_.stride + height_.kernel;
    input_floats_ = (std::min(most, height_.input) * width_.input + 2 * kOverhang) * kBlock;
  }

  int64_t count() const { return count_; }
  Span output_rows(int64_t band) const { return even_part_of(height_.output, 1, count_, band); }
  Span input_rows(Span outputs) const {
    const int64_t first = std::max<int64_t>(height_.source(outputs.first, 0), 0);
    const int64_t end = height_.source(outputs.first + outputs.count - 1, height_.kernel);
    return {first, std::min(end, height_.input) - first};
  }
  int64_t rows_at_once() const {
    return std::max<int64_t>(kFreshBandSums / kBlock / width_.output, 1);
  }

  int64_t input_floats() const { return input_floats_; }
  int64_t worker_floats() const { return input_floats_ + rows_at_once() * width_.output * kBlock; }

 private:
  WindowAxis height_;
  WindowAxis width_;
  int64_t count_;
  int64_t input_floats_;
};

/// Writes some channels of some pixels of the input, as [pixels, kBlock].
void gather_inputs(const DepthwiseBands& work, Span pixels, Span channels, float* floats) {
  if (work.expansion != nullptr) {
    Product part = *work.expansion;
    part.rows = pixels.count;
    part.columns = channels.count;
    part.inputs = part.inputs.from_row(pixels.first);
    part.weights.first = part.weights.position(channels.first);
    if (part.epilogue.bias != nullptr) part.epilogue.bias += channels.first;
    part.epilogue.output.data = floats;
    part.epilogue.stride = kBlock;
    return multiply_one(part);
  }
  const int64_t stride = work.sliding.channels;
  const auto gather = [&](const auto* from, const auto& widen) RUSSET_LOOP_BODY {
    from += pixels.first * stride + channels.first;
    float* to = floats;
    for (int64_t p = 0; p < pixels.count; ++p, from += stride, to += kBlock) {
      if (channels.count == kBlock) {
        RUSSET_UNROLL for (int64_t c = 0; c < kBlock; c += kLanes)
            store(widen(load(from + c)), to + c);
        continue;
      }
      for_vectors(channels.count, [&](int64_t c, auto lanes) RUSSET_LOOP_BODY {
        store(widen(load(from + c, lanes)), to + c);
      });
    }
  };
  const Encoding& encoding = work.x.encoding;
  const Ints zero_point = hn::Set(kInts, encoding.zero_point);
  const auto steps = [&](auto codes) RUSSET_LOOP_BODY {
    return hn::ConvertTo(kFloats, hn::PromoteTo(kInts, codes) - zero_point);
  };
  if (encoding.dtype == DType::int8) return gather(static_cast<const int8_t*>(work.x.data), steps);
  if (encoding.dtype == DType::uint8)
    return gather(static_cast<const uint8_t*>(work.x.data), steps);
  gather(static_cast<const float*>(work.x.data), [](Floats x) RUSSET_LOOP_BODY { return x; });
}

/// One row of a task's output.
struct OutputRow {
  /// The first line of the input that it reads, and that line's weights, as [taps, kBlock].
  const float* x;
  const float* weights;
  int64_t lines;
  const float* initial_sums;
  Span channels;
  int64_t first_pixel;
  /// If this is null, the sums go to `sums` as [pixels, kBlock].
  const LightEpilogue* epilogue;
  float* sums;
};

/// Sums a strip of pixels at a time, and loads each input once for all that read it. A last strip
/// that would pass the end is moved back to overlap the one before.
template <int kTaps, int kStride, int kStrip>
HWY_FLATTEN void convolve_strips(const WindowAxis& width, const OutputRow& row) {
  constexpr int kInputs = (kStrip - 1) * kStride + kTaps;
  const LightEpilogue epilogue = row.epilogue != nullptr ? *row.epilogue : LightEpilogue();
  for (int64_t next = 0; next < width.output; next += kStrip) {
    const int64_t out = std::min(next, width.output - kStrip);
    const int64_t first = out * kStride - width.pad_before;
    // Masks for the inputs at the strip's ends, which may be padding.
    Floats masks[kInputs];
    const auto is_end = [](int i) { return i < kTaps / 2 || i >= kInputs - kTaps / 2; };
    RUSSET_UNROLL for (int i = 0; i < kInputs; ++i) {
      const bool is_inside = i < kTaps / 2 ? first + i >= 0 : first + i < width.input;
      if (is_end(i)) masks[i] = hn::BitCast(kFloats, hn::Set(kInts, is_inside ? -1 : 0));
    }
    for (int64_t c = 0; c < row.channels.count; c += kLanes) {
      Floats sums[kStrip][1];
      for_each_vector(sums, [&](Floats& sum) HWY_ATTR { sum = load(row.initial_sums + c); });
      const float* x = row.x + first * kBlock + c;
      const float* taps = row.weights + c;
      for (int64_t line = 0; line < row.lines; ++line) {
        Floats weights[kTaps];
        RUSSET_UNROLL for (int k = 0; k < kTaps; ++k) weights[k] = load(taps + k * kBlock);
        RUSSET_UNROLL for (int i = 0; i < kInputs; ++i) {
          Floats input = load(x + i * kBlock);
          input = keep_in_register(is_end(i) ? input & masks[i] : input);
          RUSSET_UNROLL for (int p = 0; p < kStrip; ++p) {
            const int k = i - p * kStride;
            if (k >= 0 && k < kTaps) sums[p][0] = hn::MulAdd(input, weights[k], sums[p][0]);
          }
        }
        x += width.input * kBlock;
        taps += kTaps * kBlock;
      }
      if (row.epilogue != nullptr) {
        epilogue(sums, (row.first_pixel + out) * epilogue.stride() + row.channels.first + c);
        continue;
      }
      for_each_vector(sums, row.sums + out * kBlock + c, kBlock,
                      [](Floats& sum, float* to) HWY_ATTR { store(sum, to); });
    }
  }
}

using RowKernel = void (*)(const WindowAxis&, const OutputRow&);

template <int kStrip>
RowKernel kernel_with_strips_of(const WindowAxis& width) {
  const auto has = [&](int64_t taps, int64_t stride) {
    return width.kernel == taps && width.stride == stride;
  };
  if (has(3, 1)) return convolve_strips<3, 1, kStrip>;
  if (has(3, 2)) return convolve_strips<3, 2, kStrip>;
  if (has(5, 1)) return convolve_strips<5, 1, kStrip>;
  if (has(5, 2)) return convolve_strips<5, 2, kStrip>;
  return has(7, 1) ? convolve_strips<7, 1, kStrip> : nullptr;
}

/// Null if there is none. Most networks end on feature maps 7 or 8 wide.
RowKernel row_kernel(const WindowAxis& width) {
  return round_up(width.output, 7) < round_up(width.output, 8) ? kernel_with_strips_of<7>(width)
                                                               : kernel_with_strips_of<8>(width);
}

void convolve_band(const DepthwiseBands& work, const Banding& banding, int64_t image, Span rows,
                   Span channels, float* scratch) {
  const WindowAxis& height = work.sliding.window[1];
  const WindowAxis& width = work.sliding.window[2];
  const Span inputs = banding.input_rows(rows);
  float* const x = scratch + kOverhang * kBlock;
  float* const sums = scratch + banding.input_floats();
  const Span pixels = {(image * height.input + inputs.first) * width.input,
                       inputs.count * width.input};
  // Spare lanes would otherwise hold anything, and subnormals are slow.
  if (channels.count % kLanes != 0) std::fill_n(x, pixels.count * kBlock, 0.0F);
  gather_inputs(work, pixels, channels, x);

  Epilogue rest = work.epilogue;
  const float* bias = rest.scales != nullptr ? nullptr : std::exchange(rest.bias, nullptr);
  const EpilogueKernel epilogue_kernel(rest);
  const LightEpilogue light(rest);
  const bool is_light = LightEpilogue::suits(rest) && channels.count % kLanes == 0;
  HWY_ALIGN float initial_sums[kBlock];
  HWY_ALIGN float weights[kMaxKernel * kMaxKernel * kBlock];
  for_vectors(channels.count, [&](int64_t c, auto lanes) HWY_ATTR {
    const int64_t channel = channels.first + c;
    store(bias != nullptr ? load(bias + channel, lanes) : splat(0), initial_sums + c);
    for (int64_t tap = 0; tap < height.kernel * width.kernel; ++tap) {
      store(load(work.weights + tap * work.sliding.channels + channel, lanes),
            weights + tap * kBlock + c);
    }
  });

  const RowKernel kernel = row_kernel(width);
  const int64_t at_once = banding.rows_at_once();
  for (int64_t done = 0; done < rows.count; done += at_once) {
    const int64_t count = std::min(at_once, rows.count - done);
    const int64_t first_pixel = (image * height.output + rows.first + done) * width.output;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t top = height.source(rows.first + done + i, 0);
      const int64_t skipped = std::max<int64_t>(-top, 0);
      kernel(width, {.x = x + (top + skipped - inputs.first) * width.input * kBlock,
                     .weights = weights + skipped * width.kernel * kBlock,
                     .lines = std::min(height.kernel, height.input - top) - skipped,
                     .initial_sums = initial_sums,
                     .channels = channels,
                     .first_pixel = first_pixel + i * width.output,
                     .epilogue = is_light ? &light : nullptr,
                     .sums = sums + i * width.output * kBlock});
    }
    if (!is_light) {
      apply_epilogue(epilogue_kernel, {first_pixel, count * width.output}, channels, sums, kBlock);
    }
  }
}

}  // namespace

bool suits_bands(const Sliding& sliding) {
  const auto& [depth, height, width] = sliding.window;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.dilation == 1 && axis.kernel <= kMaxKernel && axis.stride <= axis.kernel &&
           std::max(axis.pad_before, axis.pad_after) <= axis.kernel / 2;
  };
  return padded_size(depth) == 1 && is_plain(height) && is_plain(width) && width.output >= 7 &&
         row_kernel(width) != nullptr;
}

int64_t bands_scratch(const Sliding& sliding, int threads) {
  return checked_mul(Banding(sliding).worker_floats(), threads);
}

void convolve_bands(const DepthwiseBands& work, float* scratch, ThreadPool& pool) {
  const Banding banding(work.sliding);
  const int64_t blocks = ceil_div(work.sliding.channels, kBlock);
  pool.run(work.sliding.batch * banding.count() * blocks, [&](int64_t task, int worker) HWY_ATTR {
    const int64_t band = task / blocks;
    convolve_band(work, banding, band / banding.count(),
                  banding.output_rows(band % banding.count()),
                  part_of(work.sliding.channels, kBlock, task % blocks),
                  scratch + worker * banding.worker_floats());
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(suits_bands);
HWY_EXPORT(bands_scratch);
HWY_EXPORT(convolve_bands);

bool suits_bands(const Sliding& sliding) { return HWY_DYNAMIC_DISPATCH(suits_bands)(sliding); }

int64_t bands_scratch(const Sliding& sliding, int threads) {
  return HWY_DYNAMIC_DISPATCH(bands_scratch)(sliding, threads);
}

void convolve_bands(const DepthwiseBands& work, float* scratch, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_bands)(work, scratch, pool);
}

}  // namespace russet::kernels
#endif
