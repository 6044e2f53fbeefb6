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

/// The arguments of one call of the microkernel. Packed integers are passed as floats too.
struct Tile {
  /// All must be valid, even those past the last row of the product.
  const float* rows[kTileRows];
  const int64_t* depth_offsets;
  /// At least 1.
  int64_t depth;
  /// Weights as [depth, kTileColumns].
  const float* panel;
  /// The initial accumulators, with a stride of 0 or kTileColumns.
  const float* initial_sums;
  int64_t initial_stride;
  /// [kTileRows, kTileColumns]. It may be `initial_sums`.
  float* sums;
  /// If set, the sums go through this epilogue to (`row`, `column`) of the output, instead of to
  /// `sums`. Only for a tile of kTileRows rows and whole vectors.
  const EpilogueKernel* epilogue_kernel;
  int64_t row;
  int64_t column;
  /// The address to prefetch, and the bytes by which it advances at each step of the depth.
  uintptr_t prefetch_address;
  int64_t prefetch_step;
};

using TileKernel = void (*)(const Tile&);

/// A kernel that computes at least the first `rows` by `columns` of a tile.
TileKernel tile_kernel(Arithmetic arithmetic, int64_t rows, int64_t columns);

/// A range of rows, of columns or of depth.
struct Span {
  int64_t first;
  int64_t count;
};

/// One of the parts into which `count` is cut. All but the last have the given size.
inline Span part_of(int64_t count, int64_t size, int64_t index) {
  return {index * size, std::min(size, count - index * size)};
}

/// The size, up to `limit`, of equal blocks of whole tiles that cover `rows`. If each is cut into
/// `across` tasks, those can be shared evenly among the threads.
inline int64_t rows_per_block(int64_t rows, int64_t limit, int64_t across, int64_t threads) {
  const int64_t least = ceil_div(rows, limit);
  const bool is_even = least * across % threads == 0 || least * across > 8 * threads;
  return round_up(ceil_div(rows, is_even ? least : round_up(least, threads)), kTileRows);
}

/// Makes a tile and those after it prefetch the weights of the later panel at `column`, spread over
/// `steps` steps of depth. Packing that panel would otherwise stall on memory.
void set_prefetch(Tile& tile, const Weights& weights, int64_t column, int64_t steps);

/// The most words of depth that pack() takes.
inline constexpr int64_t kMaxPackDepth = 512;

/// Writes weights as [depth, columns] words, with rows `stride` apart. Both sizes are rounded up to
/// whole vectors.
void pack(const Weights& weights, Arithmetic arithmetic, Span depth, Span columns, float* to,
          int64_t stride);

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

inline constexpr int64_t kCacheLine = 64;

/// Prefetches a line into the L2 cache. The address need not be valid.
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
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
