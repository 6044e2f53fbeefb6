#pragma once

#include <cstdint>

#include "russet/tensor.h"

// The inner loops with which weights are decoded.

namespace russet::kernels {

/// Elements to decode at once: enough to amortize a call, and few enough to stay in the L1 cache.
inline constexpr int64_t kUnpackRun = 1024;

/// Unpacks `count` integers of up to 8 bits, from the position `first`, into a byte each. Signed
/// ones are sign-extended.
void unpack(const Tensor& codes, int64_t first, int64_t count, uint8_t* out);

/// Converts `count` elements from the position `first`: fp16, fp32, or integers of up to 8 bits.
void widen(const Tensor& tensor, int64_t first, int64_t count, float* out);

/// out[i] = table[codes[i]], for a table of size `entries`.
void look_up(const uint8_t* codes, int64_t count, const float* table, int64_t entries, float* out);

/// Which results of shift_and_scale() are rounded to fp16.
struct Rounding {
  bool difference;
  bool product;
};

/// x = (x - offset) * scale, with one offset and scale for all, or with one for each.
void shift_and_scale(float* x, int64_t count, float offset, float scale, Rounding rounding);
void shift_and_scale(float* x, int64_t count, const float* offsets, const float* scales,
                     Rounding rounding);

}  // namespace russet::kernels
