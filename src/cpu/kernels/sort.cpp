#include "cpu/kernels/sort.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace russet::kernels {
namespace {

/// Grain sizes, in elements.
constexpr int64_t kSortGrain = 1 << 12;
constexpr int64_t kScanGrain = 1 << 15;

/// An unsigned number that sorts as the word's value does.
uint32_t sort_key(uint32_t word, bool is_float) {
  constexpr uint32_t kSign = 0x80000000U;
  constexpr uint32_t kInfinity = 0x7F800000U;
  if (!is_float) return word ^ kSign;
  const uint32_t magnitude = word & ~kSign;
  if (magnitude > kInfinity) return ~0U;
  return word == magnitude ? kSign + magnitude : kSign - magnitude;
}

/// Leaves the indices of one line's first `k` elements in the low halves of `entries`.
void rank_line(const TopK& top, const uint32_t* x, uint64_t* entries) {
  const uint32_t flip = top.ascending ? 0 : ~0U;
  for (int64_t i = 0; i < top.size; ++i) {
    const uint64_t key = sort_key(x[i * top.inner], top.floats) ^ flip;
    entries[i] = key << 32U | static_cast<uint64_t>(i);
  }
  // A small heap rejects most entries with one comparison.
  if (top.k * 16 < top.size) {
    std::partial_sort(entries, entries + top.k, entries + top.size);
  } else {
    std::nth_element(entries, entries + top.k, entries + top.size);
    std::sort(entries, entries + top.k);
  }
}

template <typename Sum, typename T>
void scan_lines(const Scan& scan, const T* x, T* y, ThreadPool& pool) {
  // Neighbouring lines are summed together, so that memory is read in runs.
  constexpr int64_t kLines = 64;
  const int64_t groups = ceil_div(scan.inner, kLines);
  const int64_t grain = ceil_div(kScanGrain, scan.size * std::min(scan.inner, kLines));
  pool.split(scan.outer * groups, grain, [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      const int64_t first = group % groups * kLines;
      const int64_t lines = std::min(kLines, scan.inner - first);
      Sum sums[kLines];
      std::fill_n(sums, lines, 0);
      for (int64_t step = 0; step < scan.size; ++step) {
        const int64_t position = scan.reverse ? scan.size - 1 - step : step;
        const int64_t at = (group / groups * scan.size + position) * scan.inner + first;
        for (int64_t i = 0; i < lines; ++i) {
          const Sum before = sums[i];
          sums[i] += static_cast<Sum>(x[at + i]);
          y[at + i] = static_cast<T>(scan.exclusive ? before : sums[i]);
        }
      }
    }
  });
}

}  // namespace

void top_k(const TopK& top, const uint32_t* x, uint32_t* values, int32_t* indices,
           uint64_t* scratch, ThreadPool& pool) {
  const int64_t lines = top.outer * top.inner;
  const int64_t each = ceil_div(kSortGrain, top.size);
  pool.run(ceil_div(lines, each), [&](int64_t task, int worker) {
    uint64_t* entries = scratch + worker * top.size;
    for (int64_t line = task * each; line < std::min(lines, (task + 1) * each); ++line) {
      const int64_t outer = line / top.inner;
      const int64_t inner = line % top.inner;
      const uint32_t* from = x + outer * top.size * top.inner + inner;
      rank_line(top, from, entries);
      for (int64_t i = 0; i < top.k; ++i) {
        const auto index = static_cast<int32_t>(entries[i]);
        const int64_t at = (outer * top.k + i) * top.inner + inner;
        if (values != nullptr) values[at] = from[index * top.inner];
        if (indices != nullptr) indices[at] = index;
      }
    }
  });
}

void cumulative_sum(const Scan& scan, const float* x, float* y, ThreadPool& pool) {
  scan_lines<double>(scan, x, y, pool);
}

void cumulative_sum(const Scan& scan, const int32_t* x, int32_t* y, ThreadPool& pool) {
  scan_lines<uint32_t>(scan, x, y, pool);
}

}  // namespace russet::kernels
