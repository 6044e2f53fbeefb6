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

/// Packs weights whose units of 16 bits `widen` makes into words.
template <typename Widen>
void pack_units(const Weights& weights, int64_t per_unit, Span depth, Span columns, float* panel,
                const Widen& widen) {
  const uint16_t* from =
      static_cast<const uint16_t*>(weights.data) + weights.position(columns.first) / per_unit;
  if (weights.in_panels) {
    from += depth.first * kTileColumns;
    for (int64_t k = 0; k < depth.count; ++k, from += kTileColumns, panel += kTileColumns) {
      RUSSET_UNROLL for (int64_t c = 0; c < kTileColumns; c += kLanes)
          store(widen(load(from + c)), panel + c);
    }
    return;
  }
  transpose<uint16_t>(from + depth.first, weights.stride / per_unit, columns.count, depth.count,
                      [=](auto units, int64_t at) RUSSET_LOOP_BODY {
                        store(widen(hn::LowerHalf(Tag<uint16_t>(), units)), panel + at);
                        store(widen(hn::UpperHalf(Tag<uint16_t>(), units)), panel + at + kLanes);
                      });
}

void transpose_units(const void* from, int64_t stride, int64_t columns, int64_t count,
                     uint16_t* panel) {
  transpose<uint16_t>(from, stride, columns, count, [=](auto units, int64_t at) RUSSET_LOOP_BODY {
    hn::StoreU(units, hn::ScalableTag<uint16_t>(), panel + at);
  });
}

void decode_and_transpose(const Weights& weights, Span depth, Span columns, float* panel) {
  constexpr int64_t kStride = kMaxPackDepth + kLanes;
  HWY_ALIGN float rows[kLanes * kStride];
  for (int64_t c = 0; c < columns.count; c += kLanes) {
    const int64_t count = std::min(kLanes, columns.count - c);
    for (int64_t r = 0; r < count; ++r) {
      decode(*weights.coded, weights.position(columns.first + c + r) + depth.first, depth.count,
             rows + r * kStride);
    }
    transpose_words(rows, kStride, count, depth.count, panel + c);
  }
}

void pack_transposed(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns,
                     float* panel) {
  using Units = hn::Vec<Tag<uint16_t>>;
  const int64_t per_word = elements_per_word(arithmetic);
  if (suits_pack_codes(weights, depth)) {
    pack_codes(weights, depth, columns, panel);
  } else if (weights.coded != nullptr) {
    decode_and_transpose(weights, depth, columns, panel);
  } else if (arithmetic == Arithmetic::pairs) {
    pack_units(weights, per_word, depth, columns, panel,
               [](Units x) HWY_ATTR { return widen_pairs(x); });
  } else if (weights.dtype == DType::fp16) {
    pack_units(weights, 1, depth, columns, panel,
               [](Units x) HWY_ATTR { return from_half_bits(x); });
  } else {
    const float* words =
        static_cast<const float*>(weights.data) + weights.position(columns.first) / per_word;
    transpose_words(words + depth.first, weights.stride / per_word, columns.count, depth.count,
                    panel);
  }
}

}  // namespace

void transpose_words(const void* from, int64_t stride, int64_t rows, int64_t count, float* panel) {
  transpose<float>(from, stride, rows, count,
                   [=](Floats x, int64_t at) RUSSET_LOOP_BODY { store(x, panel + at); });
}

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
  if (weights.coded != nullptr) return pack_codes(weights, depth, columns, panel);
  transpose_units(weights.row<Half>(columns.first) + depth.first, weights.stride, columns.count,
                  depth.count, &panel->bits);
}

Prefetcher::Prefetcher(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns,
                       int64_t steps) {
  const int64_t bits = bit_width(weights.dtype);
  const int64_t per_word = elements_per_word(arithmetic);
  Span rows = weights.transposed ? columns : depth;
  Span along = weights.transposed ? depth : columns;
  stride_ = weights.stride * bits / 8;
  if (weights.in_panels) {
    rows.count = ceil_div(rows.count, kTileColumns);
    along = {along.first * kTileColumns, along.count * kTileColumns};
    stride_ *= kTileColumns;
  }
  row_ = reinterpret_cast<uintptr_t>(weights.data) +
         (weights.position(rows.first) + along.first * per_word) * bits / 8;
  row_bytes_ = round_up(ceil_div(along.count * per_word * bits, 8), kCacheLine);
  rows_left_ = rows.count;
  bytes_per_step_ = round_up(ceil_div(rows.count * row_bytes_, steps), 4 * kCacheLine);
}

bool repays_panels(int64_t rows) {
  // Packing takes as long as multiplying five to ten rows. With AVX-512 the gain is unmeasured.
  constexpr int64_t kMostRows = 1024;
  return HWY_TARGET != HWY_AVX3 && rows > kTileRows && rows <= kMostRows;
}

Tensor arrange_in_panels(const Tensor& weights, Arithmetic arithmetic) {
  const int64_t columns = weights.shape()[0];
  const int64_t per_word = elements_per_word(arithmetic);
  const int64_t depth = weights.count() / columns / per_word;
  const int64_t padded = round_up(depth, kPackStep);
  Tensor panels(weights.dtype(), {round_up(columns, kTileColumns), padded * per_word});
  const auto* from = reinterpret_cast<const uint16_t*>(weights.bytes().data());
  auto* to = reinterpret_cast<uint16_t*>(panels.mutable_bytes().data());
  for (int64_t c = 0; c < columns; c += kTileColumns) {
    transpose_units(from + c * depth, depth, std::min(kTileColumns, columns - c), depth,
                    to + c * padded);
  }
  return panels;
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(repays_panels);
HWY_EXPORT(arrange_in_panels);

bool repays_panels(int64_t rows) { return HWY_DYNAMIC_DISPATCH(repays_panels)(rows); }

Tensor arrange_in_panels(const Tensor& weights, Arithmetic arithmetic) {
  return HWY_DYNAMIC_DISPATCH(arrange_in_panels)(weights, arithmetic);
}

}  // namespace russet::kernels
#endif
