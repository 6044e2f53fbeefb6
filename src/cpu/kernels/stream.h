#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "russet/dtype.h"

// Kernels that are bound by memory read a Source and write a Sink. Thus each of them can fuse the
// dequantize before it, and the clamp, the rounding and the quantize after it.

namespace russet::kernels {

/// How real numbers are stored: as fp32, or as int8 or uint8 codes for (code - zero_point) * scale.
struct Encoding {
  DType dtype = DType::fp32;
  float scale = 1;
  int32_t zero_point = 0;

  bool is_quantized() const { return dtype != DType::fp32; }
  int64_t width() const { return is_quantized() ? 1 : sizeof(float); }
};

struct Source {
  const void* data = nullptr;
  Encoding encoding;

  Source from(int64_t index) const {
    return {static_cast<const std::byte*>(data) + index * encoding.width(), encoding};
  }
};

/// Values are clamped, then rounded or quantized. Quantizing rounds ties to even, saturates, and
/// takes NaN as 0.
struct Sink {
  void* data = nullptr;
  Encoding encoding;
  /// Whether floats are rounded to fp16.
  bool rounds = false;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool clamps() const { return low != Sink().low || high != Sink().high; }
  Sink from(int64_t index) const {
    Sink rest = *this;
    rest.data = static_cast<std::byte*>(data) + index * encoding.width();
    return rest;
  }
};

}  // namespace russet::kernels
