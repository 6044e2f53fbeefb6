#include "cpu/kernels/convolution.h"

#include <algorithm>

#define HWY_TARGET_INCLUDE "cpu/kernels/convolution.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// How many channels go through the epilogue at once.
constexpr int64_t kEpilogueChannels = 256;

/// Calls `visit(out, tap)` for each tap that reads `position` of the input, with the output
/// position that it belongs to.
template <typename Visit>
HWY_INLINE void for_taps_reading(const WindowAxis& axis, int64_t position, const Visit& visit) {
  const int64_t padded = position + axis.pad_before;
  for (int64_t out = std::min(padded / axis.stride, axis.output - 1); out >= 0; --out) {
    const int64_t distance = padded - out * axis.stride;
    if (distance > (axis.kernel - 1) * axis.dilation) break;
    if (distance % axis.dilation == 0) visit(out, distance / axis.dilation);
  }
}

/// Calls `visit(index)` with the position in [batch, pixels, taps] of each tap that reads a pixel.
template <typename Visit>
HWY_INLINE void for_taps_reading(const Window& window, const PixelRow& at, int64_t x,
                                 const Visit& visit) {
  const int64_t taps = volume(window, &WindowAxis::kernel);
  for_taps_reading(window[0], at.z, [&](int64_t z, int64_t i) HWY_ATTR {
    for_taps_reading(window[1], at.y, [&](int64_t y, int64_t j) HWY_ATTR {
      const int64_t line = (at.image * window[0].output + z) * window[1].output + y;
      for_taps_reading(window[2], x, [&](int64_t out, int64_t k) HWY_ATTR {
        visit((line * window[2].output + out) * taps +
              (i * window[1].kernel + j) * window[2].kernel + k);
      });
    });
  });
}

void gather_row(const Sliding& sliding, int64_t groups, const float* taps, const Epilogue& epilogue,
                int64_t row) {
  const Window& window = sliding.window;
  const PixelRow at = locate_row(row, window[0].input, window[1].input);
  const int64_t channels = sliding.channels / groups;
  const int64_t group_size = sliding.batch * volume(window, &WindowAxis::output) *
                             volume(window, &WindowAxis::kernel) * channels;
  const EpilogueKernel epilogue_kernel(epilogue);
  HWY_ALIGN float sums[kEpilogueChannels + kLanes];
  for (int64_t x = 0; x < window[2].input; ++x) {
    for (int64_t first = 0; first < sliding.channels; first += kEpilogueChannels) {
      const int64_t count = std::min(kEpilogueChannels, sliding.channels - first);
      std::fill_n(sums, count + kLanes, 0.0F);
      for_taps_reading(window, at, x, [&](int64_t tap) HWY_ATTR {
        const float* group = taps + first / channels * group_size + tap * channels;
        for (int64_t done = 0, c = first % channels; done < count; c = 0, group += group_size) {
          const int64_t run = std::min(count - done, channels - c);
          for_vectors(run, [&](int64_t i, auto lanes) HWY_ATTR {
            store(load(sums + done + i) + load(group + c + i, lanes), sums + done + i);
          });
          done += run;
        }
      });
      apply_epilogue(epilogue_kernel, {row * window[2].input + x, 1}, {first, count}, sums,
                     kEpilogueChannels);
    }
  }
}

/// Writes codes as T, with their top bits flipped by `flip`.
template <typename T>
HWY_INLINE void copy_codes(const uint8_t* from, int64_t count, uint8_t flip, T* to) {
  const hn::ScalableTag<T> wide;
  const hn::Rebind<uint8_t, decltype(wide)> bytes;
  constexpr int64_t kStep = hn::MaxLanes(wide);
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    const auto codes = hn::LoadU(bytes, from + i) ^ hn::Set(bytes, flip);
    if constexpr (sizeof(T) == 1) {
      hn::StoreU(codes, wide, to + i);
    } else {
      hn::StoreU(hn::PromoteTo(wide, codes), wide, to + i);
    }
  }
  for (; i < count; ++i) to[i] = from[i] ^ flip;
}

template <typename T>
void stage(const Sliding& sliding, const uint8_t* codes, const Encoding& encoding, DType dtype,
           int64_t pixel_size, T* staged, ThreadPool& pool) {
  const WindowAxis& depth = sliding.window[0];
  const WindowAxis& height = sliding.window[1];
  const WindowAxis& width = sliding.window[2];
  const int64_t channels = sliding.channels;
  const int64_t row_size = padded_size(width) * pixel_size;
  const auto zero = static_cast<T>(staged_zero_point(encoding, dtype));
  const uint8_t flip = encoding.dtype == dtype ? 0 : 0x80;
  const auto is_padded = [](const WindowAxis& axis) { return padded_size(axis) != axis.input; };
  if (pixel_size == channels && std::ranges::none_of(sliding.window, is_padded)) {
    const int64_t count = sliding.batch * volume(sliding.window, &WindowAxis::input) * channels;
    return pool.split(count, row_grain(1), [&](int64_t begin, int64_t end) HWY_ATTR {
      copy_codes(codes + begin, end - begin, flip, staged + begin);
    });
  }
  const int64_t rows = sliding.batch * padded_size(depth) * padded_size(height);
  pool.split(rows, row_grain(row_size), [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      const PixelRow at = locate_row(row, padded_size(depth), padded_size(height));
      const int64_t z = at.z - depth.pad_before;
      const int64_t y = at.y - height.pad_before;
      const bool is_padding = z < 0 || z >= depth.input || y < 0 || y >= height.input;
      T* to = staged + row * row_size;
      if (is_padding || row_size != width.input * channels) std::fill_n(to, row_size, zero);
      if (is_padding) continue;
      to += width.pad_before * pixel_size;
      const uint8_t* from =
          codes + ((at.image * depth.input + z) * height.input + y) * width.input * channels;
      if (pixel_size == channels) {
        copy_codes(from, width.input * channels, flip, to);
        continue;
      }
      for (int64_t x = 0; x < width.input; ++x) {
        copy_codes(from + x * channels, channels, flip, to + x * pixel_size);
      }
    }
  });
}

}  // namespace

void gather_taps(const Sliding& sliding, int64_t groups, const float* taps,
                 const Epilogue& epilogue, ThreadPool& pool) {
  const Window& window = sliding.window;
  pool.split(sliding.batch * window[0].input * window[1].input,
             row_grain(window[2].input * sliding.channels),
             [&](int64_t begin, int64_t end) HWY_ATTR {
               for (int64_t row = begin; row < end; ++row) {
                 gather_row(sliding, groups, taps, epilogue, row);
               }
             });
}

void stage_codes(const Sliding& sliding, const Source& codes, Arithmetic arithmetic, int64_t words,
                 void* staged, ThreadPool& pool) {
  const auto* bytes = static_cast<const uint8_t*>(codes.data);
  if (arithmetic == Arithmetic::quads) {
    stage(sliding, bytes, codes.encoding, staged_dtype(arithmetic), 4 * words,
          static_cast<uint8_t*>(staged), pool);
  } else {
    stage(sliding, bytes, codes.encoding, staged_dtype(arithmetic), 2 * words,
          static_cast<int16_t*>(staged), pool);
  }
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(gather_taps);
HWY_EXPORT(stage_codes);

void gather_taps(const Sliding& sliding, int64_t groups, const float* taps,
                 const Epilogue& epilogue, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(gather_taps)(sliding, groups, taps, epilogue, pool);
}

void stage_codes(const Sliding& sliding, const Source& codes, Arithmetic arithmetic, int64_t words,
                 void* staged, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(stage_codes)(sliding, codes, arithmetic, words, staged, pool);
}

}  // namespace russet::kernels
#endif
