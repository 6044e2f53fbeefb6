#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/strided.h"
#include "base/thread_pool.h"

namespace russet::kernels {

/// The grain size of a cheap elementwise loop: the fewest elements worth giving to a thread.
inline constexpr int64_t kElementGrain = 1 << 14;

/// The grain of a loop over items that have `elements` each.
constexpr int64_t grain_for(int64_t elements) {
  return ceil_div(kElementGrain, std::max<int64_t>(elements, 1));
}

/// Calls `visit(offsets, position, count)` for each piece of a row, among the elements of a walk
/// from `begin` to `end`. `position` is the number of elements that come before the piece.
template <size_t N, typename Visit>
void for_runs_between(const StridedWalk<N>& walk, int64_t begin, int64_t end, const Visit& visit) {
  const int64_t length = walk.row_length();
  int64_t skip = begin % length;
  walk.for_rows(begin / length, ceil_div(end, length), [&](auto offsets) {
    for (size_t i = 0; i < N; ++i) offsets[i] += skip * walk.row_steps()[i];
    const int64_t count = std::min(length - skip, end - begin);
    visit(offsets, begin, count);
    begin += count;
    skip = 0;
  });
}

/// The same for the whole walk, shared out among threads.
template <size_t N, typename Visit>
void for_runs(const StridedWalk<N>& walk, ThreadPool& pool, const Visit& visit) {
  pool.split(walk.rows() * walk.row_length(), kElementGrain,
             [&](int64_t begin, int64_t end) { for_runs_between(walk, begin, end, visit); });
}

}  // namespace russet::kernels
