// Packs stored weights into the panels that the microkernel reads, one cache-sized block at a time.

#include <algorithm>

#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/pack.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

static_assert(kTileColumns % (2 * kLanes) == 0);

template <typename T>
void copy_rows(const Weights& weights, Span depth, Span columns, float* to) {
  for (int64_t k = 0; k < depth.count; ++k, to += kTileColumns) {
    const T* from = weights.row<T>(depth.first + k) + columns.first;
    for_vectors(columns.count,
                [&](int64_t i, auto lanes) HWY_ATTR { store(load(from + i, lanes), to + i); });
  }
}

/// Fills each 128 bits of a vector from the row whose number is that of their first lane.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const T* const* rows, int64_t at) {
  if constexpr (hn::MaxLanes(D()) * sizeof(T) == 16) {
    return hn::LoadU(tag, *rows + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, rows + hn::MaxLanes(half), at),
                       load_blocks(half, rows, at));
  }
}

/// Transposes 128 bits of as many rows as a vector has lanes. No step moves a lane out of its 128
/// bits, which is slow. Calls `write(vector, i)` for each position in the rows.
template <typename T, typename Write>
HWY_INLINE void transpose_blocks(const T* const* rows, int64_t at, const Write& write) {
  constexpr int kCount = 16 / sizeof(T);
  const hn::Repartition<T, Tag<float>> tag;
  hn::Vec<decltype(tag)> v[kCount];
  RUSSET_UNROLL for (int i = 0; i < kCount; ++i) v[i] = load_blocks(tag, rows + i, at);
  RUSSET_UNROLL for (int step = 1; step < kCount; step *= 2) {
    hn::Vec<decltype(tag)> next[kCount];
    RUSSET_UNROLL for (int i = 0; i < kCount; i += 2) {
      next[i] = hn::InterleaveLower(tag, v[i / 2], v[(kCount + i) / 2]);
      next[i + 1] = hn::InterleaveUpper(tag, v[i / 2], v[(kCount + i) / 2]);
    }
    RUSSET_UNROLL for (int i = 0; i < kCount; ++i) v[i] = next[i];
  }
  RUSSET_UNROLL for (int i = 0; i < kCount; ++i) write(v[i], i);
}

/// Turns `columns` stored rows of `count` units into the columns of a panel. Calls `write(units,
/// at)` for each vector of them, with its place there. Spare lanes repeat the last row.
template <typename T, typename Write>
HWY_FLATTEN void transpose(const void* from, int64_t stride, int64_t columns, int64_t count,
                           const Write& write) {
  constexpr int64_t kRows = kLanes * sizeof(float) / sizeof(T);
  constexpr int64_t kStep = 16 / sizeof(T);
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  // Rows that lie a multiple of 1 KiB apart would evict each other from the L1 cache before all of
  // a line is read.
  const bool rows_collide = stride * sizeof(T) % 1024 == 0;
  for (int64_t c = 0; c < columns; c += kRows) {
    const T* rows[kRows];
    const T* copies[kRows];
    HWY_ALIGN T lines[kRows][kLine];
    for (int64_t r = 0; r < kRows; ++r) {
      rows[r] = static_cast<const T*>(from) + std::min(c + r, columns - 1) * stride;
      copies[r] = lines[r];
    }
    for (int64_t k = 0; k < count; k += kLine) {
      const int64_t length = std::min(kLine, count - k);
      const bool is_copied = rows_collide || length % kStep != 0;
      if (is_copied && length == kLine) {
        const hn::ScalableTag<T> tag;
        RUSSET_UNROLL for (int64_t r = 0; r < kRows; ++r) {
          RUSSET_UNROLL for (int64_t i = 0; i < kLine; i += kRows)
              hn::Store(hn::LoadU(tag, rows[r] + k + i), tag, lines[r] + i);
        }
      } else if (is_copied) {
        for (int64_t r = 0; r < kRows; ++r) {
          std::fill(std::copy_n(rows[r] + k, length, lines[r]), lines[r] + kLine, 0);
        }
      }
      for (int64_t i = 0; i < length; i += kStep) {
        transpose_blocks(is_copied ? copies : rows, is_copied ? i : k + i,
                         [&](auto units, int j)
                             RUSSET_LOOP_BODY { write(units, (k + i + j) * kTileColumns + c); });
      }
    }
  }
}

/// The same for units of 16 bits, which `widen` makes into words.
template <typename Widen>
void transpose_and_widen(const void* from, int64_t stride, int64_t columns, int64_t count,
                         float* panel, const Widen& widen) {
  transpose<uint16_t>(from, stride, columns, count, [=](auto units, int64_t at) RUSSET_LOOP_BODY {
    store(widen(hn::LowerHalf(Tag<uint16_t>(), units)), panel + at);
    store(widen(hn::UpperHalf(Tag<uint16_t>(), units)), panel + at + kLanes);
  });
}

HWY_NOINLINE void transpose_words(const void* from, int64_t stride, int64_t columns, int64_t count,
                                  float* panel) {
  transpose<float>(from, stride, columns, count,
                   [=](Floats x, int64_t at) RUSSET_LOOP_BODY { store(x, panel + at); });
}

void pack_transposed(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns,
                     float* panel) {
  using Units = hn::Vec<Tag<uint16_t>>;
  const int64_t per_word = elements_per_word(arithmetic);
  const int64_t first = weights.position(columns.first) + depth.first * per_word;
  const int64_t stride = weights.stride / per_word;
  if (weights.coded != nullptr) {
    constexpr int64_t kStride = kMaxPackDepth + kLanes;
    HWY_ALIGN float rows[kLanes * kStride];
    for (int64_t c = 0; c < columns.count; c += kLanes) {
      const int64_t count = std::min(kLanes, columns.count - c);
      for (int64_t r = 0; r < count; ++r) {
        decode(*weights.coded, first + (c + r) * stride, depth.count, rows + r * kStride);
      }
      transpose_words(rows, kStride, count, depth.count, panel + c);
    }
    return;
  }
  const std::byte* from =
      static_cast<const std::byte*>(weights.data) + first * bit_width(weights.dtype) / 8;
  if (arithmetic == Arithmetic::pairs) {
    const hn::Repartition<int16_t, Tag<float>> pairs;
    transpose_and_widen(from, stride, columns.count, depth.count, panel, [&](Units x) HWY_ATTR {
      const hn::Rebind<int8_t, decltype(pairs)> bytes;
      return hn::BitCast(kFloats, hn::PromoteTo(pairs, hn::BitCast(bytes, x)));
    });
  } else if (weights.dtype == DType::fp16) {
    transpose_and_widen(from, stride, columns.count, depth.count, panel,
                        [](Units x) HWY_ATTR { return from_half_bits(x); });
  } else {
    transpose_words(from, stride, columns.count, depth.count, panel);
  }
}

}  // namespace

void pack(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns, float* panel) {
  if (weights.transposed) {
    pack_transposed(weights, arithmetic, depth, columns, panel);
  } else if (weights.coded != nullptr) {
    for (int64_t k = 0; k < depth.count; ++k, panel += kTileColumns) {
      store(splat(0), panel + round_up(columns.count, kLanes) - kLanes);
      decode(*weights.coded, weights.position(depth.first + k) + columns.first, columns.count,
             panel);
    }
  } else if (weights.dtype == DType::fp16) {
    copy_rows<Half>(weights, depth, columns, panel);
  } else {
    copy_rows<float>(weights, depth, columns, panel);
  }
}

void pack_halves(const Weights& weights, Span depth, Span columns, Half* panel) {
  transpose<uint16_t>(weights.row<Half>(columns.first) + depth.first, weights.stride, columns.count,
                      depth.count, [=](auto units, int64_t at) RUSSET_LOOP_BODY {
                        hn::StoreU(units, hn::ScalableTag<uint16_t>(), &panel[at].bits);
                      });
}

Prefetcher::Prefetcher(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns,
                       int64_t steps) {
  const int64_t bits = bit_width(weights.dtype);
  const int64_t per_word = elements_per_word(arithmetic);
  const Span rows = weights.transposed ? columns : depth;
  const Span along = weights.transposed ? depth : columns;
  row_ = reinterpret_cast<uintptr_t>(weights.data) +
         (weights.position(rows.first) + along.first * per_word) * bits / 8;
  row_bytes_ = ceil_div(along.count * per_word * bits, 8);
  stride_ = weights.stride * bits / 8;
  rows_left_ = rows.count;
  rows_per_step_ = ceil_div(rows.count, steps);
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
