// The GEMM microkernel: the innermost loop of every product and convolution.

#define HWY_TARGET_INCLUDE "cpu/kernels/tiles.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

template <Arithmetic kArithmetic>
HWY_INLINE Floats multiply_add(Floats input, Floats weights, Floats sums) {
  if constexpr (kArithmetic == Arithmetic::floats) {
    return hn::MulAdd(input, weights, sums);
#if HWY_TARGET == HWY_AVX3
  } else if constexpr (kArithmetic == Arithmetic::quads) {
    // Highway 1.0 has no op for this, and the target does not imply the instruction.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(input.raw), "v"(weights.raw));
    return sums;
#endif
#if HWY_TARGET == HWY_AVX2
  } else if constexpr (kArithmetic == Arithmetic::pairs) {
    // As one statement, or GCC computes many products ahead and spills the sums to make room.
    __m256 products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+x"(sums.raw), "=&x"(products)
        : "x"(input.raw), "x"(weights.raw));
    return sums;
#endif
  } else {
    const hn::Repartition<int16_t, Tag<float>> pairs;
    Ints odd = hn::Zero(kInts);
    const Ints even = hn::ReorderWidenMulAccumulate(
        kInts, hn::BitCast(pairs, input), hn::BitCast(pairs, weights), hn::Zero(kInts), odd);
    return hn::BitCast(kFloats, hn::BitCast(kInts, sums) + hn::RearrangeToOddPlusEven(even, odd));
  }
}

HWY_INLINE Floats splat_word(const float* word) {
  float bits = 0;
  std::memcpy(&bits, word, sizeof(bits));
  return splat(bits);
}

template <Arithmetic kArithmetic, int kRows, int kVectors>
HWY_FLATTEN void multiply_tile(const Tile& tile) {
  Floats sums[kRows][kVectors];
  const float* rows[kRows];
  RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = tile.rows[r];
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = load(tile.initial_sums + r * tile.initial_stride + v * kLanes);
    }
  }
  const float* panel = tile.panel;
  uintptr_t prefetch_address = tile.prefetch_address;
  const int64_t* offset = tile.depth_offsets;
  const int64_t* const end = offset + tile.depth;
  do {
    Floats weights[kVectors];
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load(panel + v * kLanes);
    RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
      const Floats input = splat_word(rows[r] + *offset);
      RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = multiply_add<kArithmetic>(input, weights[v], sums[r][v]);
      }
    }
    prefetch(prefetch_address);
    prefetch_address += tile.prefetch_step;
    panel += kTileColumns;
  } while (++offset != end);
  if constexpr (kRows == kTileRows) {
    if (tile.epilogue_kernel != nullptr) {
      return (*tile.epilogue_kernel)(sums, tile.row, tile.column);
    }
  }
  float* const to = tile.sums;
  RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(sums[r][v], to + r * kTileColumns + v * kLanes);
    }
  }
}

template <Arithmetic kArithmetic, int kVectors = kTileVectors>
TileKernel choose(int64_t rows, int64_t columns) {
  if constexpr (kVectors > 1) {
    if (columns <= (kVectors - 1) * kLanes) return choose<kArithmetic, kVectors - 1>(rows, columns);
  }
  if (rows <= 2) return multiply_tile<kArithmetic, 2, kVectors>;
  if (rows <= 4) return multiply_tile<kArithmetic, 4, kVectors>;
  return multiply_tile<kArithmetic, kTileRows, kVectors>;
}

}  // namespace

TileKernel tile_kernel(Arithmetic arithmetic, int64_t rows, int64_t columns) {
#if HWY_TARGET == HWY_AVX3
  if (arithmetic == Arithmetic::quads) return choose<Arithmetic::quads>(rows, columns);
#endif
  return arithmetic == Arithmetic::floats ? choose<Arithmetic::floats>(rows, columns)
                                          : choose<Arithmetic::pairs>(rows, columns);
}

void set_prefetch(Tile& tile, const Weights& weights, int64_t column, int64_t steps) {
  const int64_t bits = bit_width(weights.dtype);
  tile.prefetch_address = reinterpret_cast<uintptr_t>(weights.data);
  tile.prefetch_step = 0;
  if (!weights.transposed) return;
  tile.prefetch_address += weights.position(column) * bits / 8;
  tile.prefetch_step =
      std::min(ceil_div(kTileColumns * weights.stride * bits / 8, steps), kCacheLine);
}

Arithmetic integer_arithmetic() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return Arithmetic::quads;
#endif
  return Arithmetic::pairs;
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(integer_arithmetic);
Arithmetic integer_arithmetic() { return HWY_DYNAMIC_DISPATCH(integer_arithmetic)(); }

}  // namespace russet::kernels
#endif
