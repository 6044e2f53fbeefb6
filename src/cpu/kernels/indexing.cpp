#include "cpu/kernels/indexing.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace russet::kernels {
namespace {

/// The row-major position within `form.sizes` that one tuple of indices names.
int64_t position_of(const Indexing& form, const int32_t* indices) {
  int64_t position = 0;
  for (const int64_t size : form.sizes) {
    const int64_t index = *indices++;
    if (index >= size || index < (form.wraps ? -size : 0)) {
      fail(ErrorCode::bad_argument, "the index {} is out of range for a size of {}", index, size);
    }
    position = position * size + (index < 0 ? index + size : index);
  }
  return position;
}

/// The product of the first three sizes of what is picked.
int64_t rows_of(const Indexing& form) { return form.batches * form.outer * form.picks; }

/// Calls `visit(offset in the data, offset in what is picked)` for each run of some rows.
template <typename Visit>
void for_runs(const Indexing& form, const int32_t* indices, int64_t first, int64_t last,
              const Visit& visit) {
  const int64_t positions = form.sizes.count();
  const int64_t depth = form.sizes.rank();
  int64_t picked = first * form.lanes * form.run;
  for (int64_t row = first; row < last;) {
    const int64_t plane = row / form.picks;
    const int64_t pick = row % form.picks;
    const int32_t* tuple = indices + (plane / form.outer * form.picks + pick) * form.lanes * depth;
    for (const int64_t end = std::min(last, row - pick + form.picks); row < end; ++row) {
      for (int64_t lane = 0; lane < form.lanes; ++lane, tuple += depth, picked += form.run) {
        const int64_t position = plane * positions + position_of(form, tuple);
        visit((position * form.lanes + lane) * form.run, picked);
      }
    }
  }
}

template <typename Visit>
void parallel_runs(const Indexing& form, const int32_t* indices, ThreadPool& pool,
                   const Visit& visit) {
  constexpr int64_t kGrain = 1 << 15;
  pool.split(rows_of(form), ceil_div(kGrain, form.lanes * form.run),
             [&](int64_t first, int64_t last) { for_runs(form, indices, first, last, visit); });
}

/// Integers are combined in 64 bits, which none of the modes overflows, and then wrapped.
template <typename T>
T combine(ScatterMode mode, T old, T update) {
  const std::conditional_t<std::is_integral_v<T>, int64_t, T> wide = old;
  switch (mode) {
    case ScatterMode::add: return static_cast<T>(wide + update);
    case ScatterMode::sub: return static_cast<T>(wide - update);
    case ScatterMode::mul: return static_cast<T>(wide * update);
    case ScatterMode::div:
      if (std::is_integral_v<T> && update == 0) {
        fail(ErrorCode::bad_argument, "an integer is divided by zero");
      }
      return static_cast<T>(wide / update);
    // A NaN on either side is kept.
    case ScatterMode::max: return std::isnan(old) || old > update ? old : update;
    case ScatterMode::min: return std::isnan(old) || old < update ? old : update;
    default: return update;
  }
}

template <typename T>
void scatter_as(const Indexing& form, ScatterMode mode, const T* updates, const int32_t* indices,
                T* data) {
  for_runs(form, indices, 0, rows_of(form), [&](int64_t to, int64_t from) {
    if (mode == ScatterMode::update) {
      std::copy_n(updates + from, form.run, data + to);
      return;
    }
    for (int64_t i = 0; i < form.run; ++i) {
      data[to + i] = combine(mode, data[to + i], updates[from + i]);
    }
  });
}

}  // namespace

void gather(const Indexing& form, const uint32_t* data, const int32_t* indices, uint32_t* picked,
            ThreadPool& pool) {
  parallel_runs(form, indices, pool, [&](int64_t from, int64_t to) {
    if (form.run == 1) {
      picked[to] = data[from];
    } else {
      std::copy_n(data + from, form.run, picked + to);
    }
  });
}

void gather(const Indexing& form, const CodedWeight& data, const int32_t* indices, float* picked,
            ThreadPool& pool) {
  parallel_runs(form, indices, pool,
                [&](int64_t from, int64_t to) { decode(data, from, form.run, picked + to); });
}

void for_scattered_runs(const Indexing& form, const int32_t* indices,
                        FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
  int64_t start = 0;
  int64_t first = 0;
  int64_t length = 0;
  for_runs(form, indices, 0, rows_of(form), [&](int64_t to, int64_t from) {
    if (to != start + length) {
      visit(start, first, std::exchange(length, 0));
      start = to;
      first = from;
    }
    length += form.run;
  });
  visit(start, first, length);
}

void scatter(const Indexing& form, ScatterMode mode, const float* updates, const int32_t* indices,
             float* data) {
  scatter_as(form, mode, updates, indices, data);
}

void scatter(const Indexing& form, ScatterMode mode, const int32_t* updates, const int32_t* indices,
             int32_t* data) {
  scatter_as(form, mode, updates, indices, data);
}

}  // namespace russet::kernels
