// Products with very few rows, which are bound by the bandwidth of reading the weights.

#include <algorithm>

#include "base/arithmetic.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/gemv.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// Rows of weights that are read side by side. Memory is faster with several streams than with one.
constexpr int kStreams = 4;
constexpr int64_t kGemvRows = 3;
/// How much of a row is decoded at once.
constexpr int64_t kChunk = kMaxGemvColumns;
constexpr int64_t kPrefetchBytes = 1024;

/// Calls `body(rows, dots)` with kStreams stored rows at a time, and writes the sums of the lanes
/// of the vectors that it leaves in `dots`. Each stream is a stretch of neighbouring rows, so it
/// stays sequential. Spare streams repeat the last row.
template <typename Body>
HWY_INLINE void for_streams(Span columns, float* sums, const Body& body) {
  const int64_t stretch = ceil_div(columns.count, kStreams);
  for (int64_t i = 0; i < stretch; ++i) {
    int64_t rows[kStreams];
    Floats dots[kStreams];
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
      rows[s] = columns.first + std::min(i + s * stretch, columns.count - 1);
      dots[s] = splat(0);
    }
    body(rows, dots);
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) sums[i + s * stretch] = sum_of_lanes(dots[s]);
  }
}

template <typename T>
HWY_INLINE void add_dots(const float* x, const T* const (&rows)[kStreams], int64_t count,
                         Floats (&dots)[kStreams]) {
  const auto add_vector = [&](int64_t k, auto lanes) RUSSET_LOOP_BODY {
    const Floats input = load(x + k, lanes);
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) {
      dots[s] = hn::MulAdd(input, load(rows[s] + k, lanes), dots[s]);
    }
  };
  constexpr int64_t kLine = kCacheLine / sizeof(T);
  int64_t k = 0;
  for (; k + kLine <= count; k += kLine) {
    RUSSET_UNROLL for (const T* row : rows) {
      prefetch(reinterpret_cast<uintptr_t>(row + k) + kPrefetchBytes);
    }
    RUSSET_UNROLL for (int i = 0; i < kLine; i += kLanes) add_vector(k + i, AllLanes());
  }
  for_vectors(count - k, [&](int64_t i, auto lanes) RUSSET_LOOP_BODY { add_vector(k + i, lanes); });
}

template <typename T>
void dot_floats(const float* x, int64_t depth, const Weights& weights, Span columns, float* sums) {
  for_streams(columns, sums, [&](const auto& rows, auto& dots) RUSSET_LOOP_BODY {
    const T* from[kStreams];
    RUSSET_UNROLL for (int s = 0; s < kStreams; ++s) from[s] = weights.row<T>(rows[s]);
    add_dots(x, from, depth, dots);
  });
}

void dot_decoded(const float* x, int64_t depth, const Weights& weights, Span columns, float* sums) {
  HWY_ALIGN float decoded[kStreams][kChunk];
  for_streams(columns, sums, [&](const auto& rows, auto& dots) HWY_ATTR {
    for (int64_t k = 0; k < depth; k += kChunk) {
      const int64_t count = std::min(kChunk, depth - k);
      const float* from[kStreams];
      for (int s = 0; s < kStreams; ++s) {
        decode(*weights.coded, weights.position(rows[s]) + k, count, decoded[s]);
        from[s] = decoded[s];
      }
      add_dots(x + k, from, count, dots);
    }
  });
}

/// The sums are int32, from the product's starts.
void dot_pairs(const Product& product, const float* x, Span columns, float* sums) {
  for (int64_t c = 0; c < columns.count; ++c) {
    const auto* units =
        reinterpret_cast<const uint16_t*>(product.weights.row<int8_t>(columns.first + c));
    Ints dot = hn::Zero(kInts);
    for_vectors(product.depth, [&](int64_t k, auto lanes) RUSSET_LOOP_BODY {
      prefetch(reinterpret_cast<uintptr_t>(units + k) + kPrefetchBytes);
      dot += multiply_pairs(load(x + k, lanes), widen_pairs(load(units + k, lanes)));
    });
    if (product.starts != nullptr) dot += load(product.starts + columns.first + c, int64_t{1});
    const int32_t sum = hn::GetLane(hn::SumOfLanes(kInts, dot));
    std::memcpy(sums + c, &sum, sizeof(sum));
  }
}

/// Adds x[s] times each of kRows rows to `sums`, in order. The rows lie `stride` apart.
template <int kRows, typename T>
HWY_INLINE void add_rows(const float* x, const T* rows, int64_t stride, int64_t count,
                         float* sums) {
  Floats inputs[kRows];
  RUSSET_UNROLL for (int s = 0; s < kRows; ++s) inputs[s] = splat(x[s]);
  for_vectors(count, [&](int64_t i, auto lanes) RUSSET_LOOP_BODY {
    Floats sum = load(sums + i);
    RUSSET_UNROLL for (int s = 0; s < kRows; ++s) {
      const T* from = rows + s * stride + i;
      prefetch(reinterpret_cast<uintptr_t>(from) + 2 * kRows * stride * sizeof(T));
      sum = hn::MulAdd(inputs[s], load(from, lanes), sum);
    }
    store(sum, sums + i);
  });
}

/// For weights that are stored as [depth, columns].
template <typename T>
void combine_floats(const float* x, int64_t depth, const Weights& weights, Span columns,
                    float* sums) {
  std::fill_n(sums, round_up(columns.count, kLanes), 0.0F);
  int64_t k = 0;
  for (; k + kStreams <= depth; k += kStreams) {
    add_rows<kStreams>(x + k, weights.row<T>(k) + columns.first, weights.stride, columns.count,
                       sums);
  }
  for (; k < depth; ++k)
    add_rows<1>(x + k, weights.row<T>(k) + columns.first, 0, columns.count, sums);
}

void combine_decoded(const float* x, int64_t depth, const Weights& weights, Span columns,
                     float* sums) {
  std::fill_n(sums, round_up(columns.count, kLanes), 0.0F);
  HWY_ALIGN float decoded[kMaxGemvColumns];
  for (int64_t k = 0; k < depth; ++k) {
    decode(*weights.coded, weights.position(k) + columns.first, columns.count, decoded);
    add_rows<1>(x + k, decoded, 0, columns.count, sums);
  }
}

bool multiplies_codes(const Product& product) {
  return product.weights.row_coding && product.depth == product.weights.stride;
}

void multiply_row(const Product& product, const float* x, Span columns, float* sums) {
  const Weights& weights = product.weights;
  if (product.arithmetic == Arithmetic::pairs) return dot_pairs(product, x, columns, sums);
  if (multiplies_codes(product)) return dot_codes(x, weights, columns, sums);
  const bool is_half = weights.dtype == DType::fp16;
  const auto dot = weights.coded != nullptr ? dot_decoded
                   : is_half                ? dot_floats<Half>
                                            : dot_floats<float>;
  const auto combine = weights.coded != nullptr ? combine_decoded
                       : is_half                ? combine_floats<Half>
                                                : combine_floats<float>;
  (weights.transposed ? dot : combine)(x, product.depth, weights, columns, sums);
}

}  // namespace

bool suits_gemv(const Product& product) {
  const Offsets& depth = product.inputs.depth;
  const Weights& weights = product.weights;
  const bool is_cheap_to_reread =
      weights.transposed && (weights.coded == nullptr || multiplies_codes(product));
  const int64_t most_rows = is_cheap_to_reread ? kGemvRows : 1;
  return product.rows <= most_rows && product.arithmetic != Arithmetic::quads &&
         depth.table == nullptr && depth.stride == 1 && !weights.in_panels;
}

int64_t gemv_columns(const Product& product, int64_t threads) {
  if (product.rows > 1) return 64;  // So few are still cached for the next row.
  // Long streams are the fastest, but a thread that is early should find some work left.
  const int64_t parts =
      round_up(ceil_div(product.columns, kMaxGemvColumns), threads > 1 ? 2 * threads : 1);
  return round_up(ceil_div(product.columns, parts), kLanes);
}

void gemv(const Product& product, Span columns) {
  const EpilogueKernel epilogue_kernel(product.epilogue);
  for (int64_t row = 0; row < product.rows; ++row) {
    HWY_ALIGN float sums[kMaxGemvColumns];
    store(splat(0), sums + round_up(columns.count, kLanes) - kLanes);
    const float* x = static_cast<const float*>(product.inputs.data) + product.inputs.rows[row];
    multiply_row(product, x, columns, sums);
    apply_epilogue(epilogue_kernel, {row, 1}, columns, sums, kMaxGemvColumns);
  }
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
