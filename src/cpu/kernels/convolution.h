#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "base/window.h"
#include "cpu/kernels/gemm.h"

// Convolutions that are not a plain GEMM, and the steps before and after those that are.

namespace russet::kernels {

/// A window that slides over [batch, depth, height, width, channels].
struct Sliding {
  int64_t batch = 1;
  int64_t channels = 1;
  Window window;
};

/// Where a row of pixels is, in images of some depth and height.
struct PixelRow {
  int64_t image;
  int64_t z;
  int64_t y;
};

inline PixelRow locate_row(int64_t row, int64_t depth, int64_t height) {
  return {row / height / depth, row / height % depth, row % height};
}

/// The grain size, in rows, for rows of `work` operations each.
inline int64_t row_grain(int64_t work) { return ceil_div(1 << 15, std::max<int64_t>(work, 1)); }

/// One filter for each channel. `weights` is [taps, channels].
void convolve_depthwise(const Sliding& sliding, const float* x, const float* weights,
                        const Epilogue& epilogue, ThreadPool& pool);

/// A depthwise convolution of images, a few channels and rows at a time.
struct DepthwiseBands {
  Sliding sliding;
  /// With the epilogue's `scales`, these are codes, whose own scale is left to those.
  Source x;
  /// If set, this makes the input as it is needed, in place of `x`. Its rows are the pixels, and
  /// of its epilogue only the bias, the activation and the clamp count.
  const Product* expansion = nullptr;
  /// [taps, channels]
  const float* weights = nullptr;
  Epilogue epilogue;
};

/// Whether convolve_bands() can do the work. It is then faster than convolve_depthwise().
bool suits_bands(const Sliding& sliding);
/// In floats.
int64_t bands_scratch(const Sliding& sliding, int threads);
void convolve_bands(const DepthwiseBands& work, float* scratch, ThreadPool& pool);

/// Whether convolve_narrow() can do the work, and does it faster than multiply().
bool suits_narrow(int64_t filters, int64_t run);
/// A product with few columns, in which each step of the depth is a run of neighbouring inputs. The
/// weights are fp32 and transposed.
void convolve_narrow(const Product& product, int64_t run, ThreadPool& pool);

/// The col2im step of a transposed convolution, whose product has given [pixels, taps, channels]
/// for each group: sums the taps that fall on each pixel of the window's input.
void gather_taps(const Sliding& sliding, int64_t groups, const float* taps,
                 const Epilogue& epilogue, ThreadPool& pool);

/// Whether convolve_winograd() can do the work, and does it faster than a product would.
bool suits_winograd(const Sliding& sliding, int64_t filters);
/// In floats.
int64_t winograd_scratch(const Sliding& sliding, int threads);
/// The greatest magnitude of an integer sum, before `starts` is added, that it gets right.
inline constexpr int64_t kMaxWinogradSum = (1 << 25) - 1;
/// A 3 x 3 convolution with a quarter of the multiplications. On floats its relative error is near
/// 1e-5, and on pairs it is exact. `sliding` counts words as channels, and says how the product's
/// inputs lie. The weights, [filters, words, 9], are transformed as needed and take no memory.
void convolve_winograd(const Sliding& sliding, const Product& product, float* scratch,
                       ThreadPool& pool);

/// Copies quantized inputs into the layout of an integer product: in staged_dtype(), packed into
/// the 32-bit words of `arithmetic`, with the window's padding around them and `words` words for
/// each pixel.
void stage_codes(const Sliding& sliding, const Source& codes, Arithmetic arithmetic, int64_t words,
                 void* staged, ThreadPool& pool);

/// The zero point of what stage_codes() makes.
inline int32_t staged_zero_point(const Encoding& encoding, DType staged) {
  if (encoding.dtype == staged) return encoding.zero_point;
  return encoding.zero_point + (staged == DType::uint8 ? 128 : -128);
}

inline int64_t padded_size(const WindowAxis& axis) {
  return axis.pad_before + axis.input + axis.pad_after;
}

}  // namespace russet::kernels
