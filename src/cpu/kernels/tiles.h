// The parts that products and convolutions are made of. Like simd.h, this is included
// once for each instruction set.

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/vector_epilogue.h"

#if defined(RUSSET_TILES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSSET_TILES_H
#undef RUSSET_TILES_H
#else
#define RUSSET_TILES_H
#endif

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// The register tile of accumulators: 24 vectors where there are 32 registers, and 12 where 16.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int64_t kTileColumns = kTileVectors * kLanes;

/// A range of rows, of columns or of depth.
struct Span {
  int64_t first;
  int64_t count;
};

/// One of the parts into which `count` is cut. All but the last have the given size.
inline Span part_of(int64_t count, int64_t size, int64_t index) {
  return {index * size, std::min(size, count - index * size)};
}

/// One of `parts` nearly equal parts of `count`, which start on multiples of `unit`.
inline Span even_part_of(int64_t count, int64_t unit, int64_t parts, int64_t index) {
  const int64_t units = ceil_div(count, unit);
  const int64_t first = units * index / parts * unit;
  return {first, std::min(count, units * (index + 1) / parts * unit) - first};
}

/// The size, up to `limit`, of equal blocks of whole tiles that cover `rows`. If each is cut into
/// `across` tasks, those can be shared evenly among the threads.
inline int64_t rows_per_block(int64_t rows, int64_t limit, int64_t across, int64_t threads) {
  const int64_t least = ceil_div(rows, limit);
  const bool is_even = least * across % threads == 0 || least * across > 8 * threads;
  return round_up(ceil_div(rows, is_even ? least : round_up(least, threads)), kTileRows);
}

inline constexpr int64_t kCacheLine = 64;

/// Prefetches a line into the L2 cache. The address need not be valid.
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
}

/// Fetches the weights that are to be packed next, a few lines at each step of the present work.
/// Packing would otherwise stall on memory.
class Prefetcher {
 public:
  /// Fetches nothing.
  Prefetcher() = default;
  Prefetcher(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns,
             int64_t steps);

  HWY_INLINE void step() {
    for (int64_t bytes = bytes_per_step_; rows_left_ > 0 && bytes > 0;) {
      const int64_t end = std::min(offset_ + bytes, row_bytes_);
      for (int64_t at = offset_; at < end; at += kCacheLine) prefetch(row_ + at);
      bytes -= end - offset_;
      offset_ = end < row_bytes_ ? end : 0;
      if (offset_ == 0) {
        row_ += stride_;
        --rows_left_;
      }
    }
  }

 private:
  int64_t rows_left_ = 0;
  uintptr_t row_ = 0;
  int64_t offset_ = 0;
  int64_t row_bytes_ = 0;
  int64_t stride_ = 0;
  int64_t bytes_per_step_ = 0;
};

/// A product whose weights are packed. Integers are passed as floats too.
struct Tiles {
  const float* inputs;
  Offsets row_offsets;
  Span rows;
  const int64_t* depth_offsets;
  /// At least 1.
  int64_t depth;
  /// [depth, kTileColumns] for each kTileColumns columns, `panel_stride` apart.
  const void* panels;
  int64_t panel_stride;
  /// Whether the panels hold fp16, and not words.
  bool has_halves;
  /// Rounded up to whole vectors.
  Span columns;
  /// The first row's sums start from these. A stride of 0 gives each row the same.
  const float* initial_sums;
  int64_t initial_stride;
  /// It may be `initial_sums`.
  float* sums;
  int64_t stride;
  /// If set, the sums go through this to the output, instead of to `sums`.
  const LightEpilogue* epilogue;
  /// It takes a step for each tile.
  Prefetcher* prefetcher;
};

void multiply_tiles(Arithmetic arithmetic, const Tiles& tiles);

/// The most words of depth that pack() takes.
inline constexpr int64_t kMaxPackDepth = 576;

/// Writes a panel: up to kTileColumns columns of weights, as [depth, kTileColumns] words.
void pack(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns, float* panel);

/// Whether pack_codes() takes this part of the weights: they are scaled integers, in whole words.
bool suits_pack_codes(const Weights& weights, Span depth);
void pack_codes(const Weights& weights, Span depth, Span columns, float* panel);
void pack_codes(const Weights& weights, Span depth, Span columns, Half* panel);
/// Turns up to kTileColumns rows of `count` words, `stride` apart, into the columns of a panel.
void transpose_words(const void* from, int64_t stride, int64_t rows, int64_t count, float* panel);

/// Whether pack_halves() takes these weights, and multiply_tiles() its panels. It does on
/// processors that widen fp16 without holding up their multipliers.
bool suits_half_panels(const Weights& weights, Span depth);
void pack_halves(const Weights& weights, Span depth, Span columns, Half* panel);

/// Sends sums through an epilogue. Their rows are `stride` apart, hold whole vectors, and may be
/// overwritten.
void apply_epilogue(const EpilogueKernel& epilogue_kernel, Span rows, Span columns, float* sums,
                    int64_t stride);

/// A whole product, on the calling thread.
void multiply_one(const Product& product);

/// Whether gemv() suits the product: it has too few rows to repay packing.
bool suits_gemv(const Product& product);
inline constexpr int64_t kMaxGemvColumns = 2048;
/// How many columns each call of gemv() should take, if so many threads share the product.
int64_t gemv_columns(const Product& product, int64_t threads);
/// Computes some columns of a product, reading each weight in place.
void gemv(const Product& product, Span columns);
/// The dot products of `x` with some whole rows of weights that have a row_coding.
void dot_codes(const float* x, const Weights& weights, Span columns, float* sums);
/// The same, for the palettes that this processor has a faster way for. False for any others.
bool dot_nibbles(const float* x, const Weights& weights, Span columns, float* sums);

/// For words of two int16: the sum of their two products.
HWY_INLINE Ints multiply_pairs(Floats a, Floats b) {
  const hn::Repartition<int16_t, Tag<float>> pairs;
  Ints odd = hn::Zero(kInts);
  const Ints even = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(pairs, a),
                                                  hn::BitCast(pairs, b), hn::Zero(kInts), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

/// Makes words of two int16 from units of two int8.
HWY_INLINE Floats widen_pairs(hn::Vec<Tag<uint16_t>> units) {
  const hn::Repartition<int16_t, Tag<float>> pairs;
  const hn::Rebind<int8_t, decltype(pairs)> bytes;
  return hn::BitCast(kFloats, hn::PromoteTo(pairs, hn::BitCast(bytes, units)));
}

/// Stops GCC from loading a vector again for each instruction that uses it.
HWY_INLINE Floats keep_in_register(Floats x) {
#if HWY_ARCH_X86
  asm("" : "+v"(x.raw));
#endif
  return x;
}

/// Takes kCount vectors as one array, and leaves every kCount-th element of it, from the i-th on,
/// in vector i. With kLanes vectors this is a transpose.
template <int kCount>
HWY_INLINE void deinterleave(Floats (&v)[kCount]) {
  constexpr int kSteps = hwy::FloorLog2(kCount);
  RUSSET_UNROLL for (int step = 0; step < kSteps; ++step) {
    Floats next[kCount];
    RUSSET_UNROLL for (int i = 0; i < kCount; i += 2) {
      next[i / 2] = hn::ConcatEven(kFloats, v[i + 1], v[i]);
      next[(kCount + i) / 2] = hn::ConcatOdd(kFloats, v[i + 1], v[i]);
    }
    RUSSET_UNROLL for (int i = 0; i < kCount; ++i) v[i] = next[i];
  }
}

/// Lane i of the result is the sum of the lanes of v[i], always in one order. It overwrites `v`.
HWY_INLINE Floats sum_lanes_of_each(Floats (&v)[kLanes]) {
  // Each step halves two vectors into one, and puts that at the end of the queue.
  RUSSET_UNROLL for (int i = 0; i + 1 < kLanes; ++i) {
    const Floats a = v[2 * i % kLanes];
    const Floats b = v[(2 * i + 1) % kLanes];
    v[i] = hn::ConcatEven(kFloats, b, a) + hn::ConcatOdd(kFloats, b, a);
  }
  return v[kLanes - 2];
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
