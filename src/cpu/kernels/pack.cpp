// Packs stored weights into the panels that the microkernel reads, one cache-sized block at a time.

#include <algorithm>

#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/pack.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

template <typename T>
void copy_rows(const Weights& weights, Span depth, Span columns, float* to, int64_t stride) {
  for (int64_t k = 0; k < depth.count; ++k) {
    const T* from = weights.row<T>(depth.first + k) + columns.first;
    for_vectors(columns.count, [&](int64_t i, auto lanes)
                                   HWY_ATTR { store(load(from + i, lanes), to + k * stride + i); });
  }
}

/// Writes a span of a row of int8 weights as words of two int16.
void widen_to_pairs(const int8_t* row, Span span, float* to) {
  const hn::Repartition<int16_t, Tag<float>> pairs;
  const hn::Rebind<int8_t, decltype(pairs)> bytes;
  for_vectors(span.count, [&](int64_t i, auto lanes) HWY_ATTR {
    int8_t codes[2 * kLanes] = {};
    std::memcpy(codes, row + 2 * (span.first + i), 2 * lanes);
    store(hn::BitCast(kFloats, hn::PromoteTo(pairs, hn::LoadU(bytes, codes))), to + i);
  });
}

/// Transposes up to kLanes rows into the lanes of `count` vectors. Spare lanes repeat the last row.
template <typename T>
void transpose(const T* from, int64_t from_stride, int64_t rows, int64_t count, float* to,
               int64_t to_stride) {
  const T* starts[kLanes];
  for (int64_t r = 0; r < kLanes; ++r) starts[r] = from + std::min(r, rows - 1) * from_stride;
  // So many short streams defeat the processor's own prefetching. The next call reads these.
  const uintptr_t next_rows = kLanes * from_stride * sizeof(T);
  for_vectors(count, [&](int64_t i, auto lanes) HWY_ATTR {
    Floats v[kLanes];
    RUSSET_UNROLL for (int r = 0; r < kLanes; ++r) {
      v[r] = load(starts[r] + i, lanes);
      prefetch(reinterpret_cast<uintptr_t>(starts[r] + i) + next_rows);
    }
    deinterleave(v);
    RUSSET_UNROLL for (int r = 0; r < kLanes; ++r) store(v[r], to + (i + r) * to_stride);
  });
}

/// pack(), for up to kLanes columns of transposed weights.
void pack_lanes(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns, float* to,
                int64_t stride) {
  const auto pack_from = [&](const auto* from, int64_t from_stride) HWY_ATTR {
    transpose(from, from_stride, columns.count, depth.count, to, stride);
  };
  if (weights.coded == nullptr && weights.dtype == DType::fp16) {
    return pack_from(weights.row<Half>(columns.first) + depth.first, weights.stride);
  }
  if (weights.coded == nullptr && weights.dtype == DType::fp32) {
    return pack_from(weights.row<float>(columns.first) + depth.first, weights.stride);
  }
  if (arithmetic == Arithmetic::quads) {
    const auto* words = reinterpret_cast<const float*>(weights.row<int8_t>(columns.first));
    return pack_from(words + depth.first, weights.stride / 4);
  }
  constexpr int64_t kStride = kMaxPackDepth + kLanes;
  HWY_ALIGN float rows[kLanes * kStride];
  for (int64_t r = 0; r < columns.count; ++r) {
    if (arithmetic == Arithmetic::pairs) {
      widen_to_pairs(weights.row<int8_t>(columns.first + r), depth, rows + r * kStride);
    } else {
      decode(*weights.coded, weights.position(columns.first + r) + depth.first, depth.count,
             rows + r * kStride);
    }
  }
  pack_from(rows, kStride);
}

}  // namespace

void pack(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns, float* to,
          int64_t stride) {
  if (weights.transposed) {
    for (int64_t c = 0; c < columns.count; c += kLanes) {
      const Span lanes = {columns.first + c, std::min(kLanes, columns.count - c)};
      pack_lanes(weights, arithmetic, depth, lanes, to + c, stride);
    }
  } else if (weights.coded != nullptr) {
    for (int64_t k = 0; k < depth.count; ++k, to += stride) {
      store(splat(0), to + round_up(columns.count, kLanes) - kLanes);
      decode(*weights.coded, weights.position(depth.first + k) + columns.first, columns.count, to);
    }
  } else if (weights.dtype == DType::fp16) {
    copy_rows<Half>(weights, depth, columns, to, stride);
  } else {
    copy_rows<float>(weights, depth, columns, to, stride);
  }
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
