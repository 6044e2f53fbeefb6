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

/// Shares a walk out among threads, cutting rows where it must. Calls `visit(offsets, position,
/// count)` for each piece of a row; `position` is the number of elements that come before it.
template <size_t N, typename Visit>
void for_runs(const StridedWalk<N>& walk, ThreadPool& pool, const Visit& visit) {
  const int64_t length = walk.row_length();
  pool.split(walk.rows() * length, kElementGrain, [&](int64_t begin, int64_t end) {
    int64_t skip = begin % length;
    walk.for_rows(begin / length, ceil_div(end, length), [&](auto offsets) {
      for (size_t i = 0; i < N; ++i) offsets[i] += skip * walk.row_steps()[i];
      const int64_t count = std::min(length - skip, end - begin);
      visit(offsets, begin, count);
      begin += count;
      skip = 0;
    });
  });
}

}  // namespace russet::kernels
