#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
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

/// Neighbouring elements whose blocks are numbered consecutively.
struct BlockRun {
  int64_t count;
  /// The consecutive elements in a block, and how many of the first block's come before the run.
  int64_t block_size;
  int64_t skipped;

  int64_t blocks() const { return ceil_div(skipped + count, block_size); }

  /// Calls `visit(block, begin, end)`, with all three counted from the start of the run.
  template <typename Visit>
  [[gnu::always_inline]] void for_blocks(const Visit& visit) const {
    for (int64_t block = 0, begin = 0; begin < count; ++block) {
      const int64_t end = std::min(count, (block + 1) * block_size - skipped);
      visit(block, begin, end);
      begin = end;
    }
  }
};

/// out[i] = table[codes[i]], with a table of size `entries` for each block.
void look_up(const uint8_t* codes, const BlockRun& run, const float* tables, int64_t entries,
             float* out);

/// Which results of shift_and_scale() are rounded to fp16.
struct Rounding {
  bool difference;
  bool product;
};

/// x = (x - offset) * scale, with an offset and a scale for each block.
void shift_and_scale(float* x, const BlockRun& run, const float* offsets, const float* scales,
                     Rounding rounding);

}  // namespace russet::kernels
