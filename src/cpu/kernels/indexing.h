#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "cpu/kernels/coded_weight.h"

namespace russet::kernels {

/// The canonical form of every gather and scatter. Indices pick runs of `run` elements from the
/// data:
///
///     data     [batches, outer, sizes..., lanes, run]
///     indices  [batches,        picks,    lanes, one for each of sizes]
///     picked   [batches, outer, picks,    lanes, run]
///
/// An index that is out of range throws.
struct Indexing {
  int64_t batches = 1;
  int64_t outer = 1;
  Shape sizes;
  int64_t picks = 1;
  int64_t lanes = 1;
  int64_t run = 1;
  /// Whether a negative index counts from the end.
  bool wraps = true;
};

void gather(const Indexing& form, const uint32_t* data, const int32_t* indices, uint32_t* picked,
            ThreadPool& pool);
/// Decodes only what it picks.
void gather(const Indexing& form, const CodedWeight& data, const int32_t* indices, float* picked,
            ThreadPool& pool);

/// Calls `visit(offset in the data, offset in the updates, length)` for the longest runs that a
/// scatter writes, in order.
void for_scattered_runs(const Indexing& form, const int32_t* indices,
                        FunctionRef<void(int64_t, int64_t, int64_t)> visit);

enum class ScatterMode { update, add, sub, mul, div, max, min };

/// Combines the updates with the data in their order, so that of equal indices the last one wins.
void scatter(const Indexing& form, ScatterMode mode, const float* updates, const int32_t* indices,
             float* data);
/// Division truncates, and throws for a zero.
void scatter(const Indexing& form, ScatterMode mode, const int32_t* updates, const int32_t* indices,
             int32_t* data);

}  // namespace russet::kernels
