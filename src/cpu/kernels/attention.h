#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "cpu/kernels/gemm.h"

namespace russet::kernels {

/// One head of softmax(scale * query @ key + mask) @ value.
struct Attention {
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t depth = 0;
  int64_t value_depth = 0;
  /// Its rows must have a stride, not a table.
  Inputs query;
  /// [depth, keys] and [keys, value_depth].
  Weights key;
  Weights value;
  float scale = 1;
  /// [queries, keys], or null.
  const float* mask = nullptr;
  int64_t mask_stride = 0;
  /// Whether the last keys may be left unread if the mask hides them with minus infinity. That
  /// changes the result only if they are not finite.
  bool may_skip_masked_keys = false;
  Epilogue epilogue;
};

/// The size of each worker's scratch, in floats.
int64_t attention_scratch(const Attention& head);

/// Computes `count` heads that differ only in where their operands lie. The scores are made a block
/// at a time, so the full matrix is never stored.
void attend(int64_t count, FunctionRef<Attention(int64_t)> head_at, float* scratch,
            ThreadPool& pool);

}  // namespace russet::kernels
