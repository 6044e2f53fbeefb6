// The GEMM microkernel: the innermost loop of every product and convolution.

#include <utility>

#include "base/platform.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/tiles.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// Adds a row's input times each vector of weights to the row's sums.
template <Arithmetic kArithmetic, int kVectors>
HWY_INLINE void multiply_add(Floats input, const Floats (&weights)[kVectors],
                             Floats (&sums)[kVectors]) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (kArithmetic == Arithmetic::pairs && kVectors == 2) {
    // As one statement, or GCC computes many products ahead and spills the sums to make room.
    __m256 products;
    asm("vpmaddwd %4, %3, %2\n vpmaddwd %5, %3, %3\n vpaddd %2, %0, %0\n vpaddd %3, %1, %1"
        : "+x"(sums[0].raw), "+x"(sums[1].raw), "=&x"(products), "+&x"(input.raw)
        : "x"(weights[0].raw), "x"(weights[1].raw));
    return;
  }
#endif
  RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
    if constexpr (kArithmetic == Arithmetic::floats) {
      sums[v] = hn::MulAdd(input, weights[v], sums[v]);
#if HWY_TARGET == HWY_AVX3
    } else if constexpr (kArithmetic == Arithmetic::quads) {
      // Highway 1.0 has no op for this, and the target does not imply the instruction.
      asm("vpdpbusd %2, %1, %0" : "+v"(sums[v].raw) : "v"(input.raw), "v"(weights[v].raw));
#elif HWY_ARCH_ARM_A64
    } else if constexpr (kArithmetic == Arithmetic::quads) {
      asm(
#ifndef __ARM_FEATURE_DOTPROD
          // This lets the assembler take the instruction, but the compiler still makes none.
          ".arch armv8.2-a+dotprod\n"
#endif
          "sdot %0.4s, %1.16b, %2.16b"
          : "+w"(sums[v].raw)
          : "w"(input.raw), "w"(weights[v].raw));
#endif
    } else {
      sums[v] =
          hn::BitCast(kFloats, hn::BitCast(kInts, sums[v]) + multiply_pairs(input, weights[v]));
    }
  }
}

HWY_INLINE Floats splat_word(const float* word) {
  float bits = 0;
  std::memcpy(&bits, word, sizeof(bits));
  return splat(bits);
}

/// Some of the rows and columns of `tiles`, counted from its first, which are whole tiles.
template <Arithmetic kArithmetic, typename Weight, int kRows, int kVectors>
HWY_FLATTEN void multiply_region(const Tiles& tiles, Span rows, Span columns) {
  const LightEpilogue epilogue = tiles.epilogue != nullptr ? *tiles.epilogue : LightEpilogue();
  const bool finishes = kArithmetic == Arithmetic::floats && tiles.epilogue != nullptr;
  for (int64_t row = rows.first; row < rows.first + rows.count; row += kRows) {
    const float* inputs[kRows];
    RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
      inputs[r] = tiles.inputs + tiles.row_offsets[tiles.rows.first + row + r];
    }
    const float* const initial_sums = tiles.initial_sums + row * tiles.initial_stride;
    const int64_t output = (tiles.rows.first + row) * epilogue.stride() + tiles.columns.first;
    const Weight* next_panel = static_cast<const Weight*>(tiles.panels) +
                               columns.first / kTileColumns * tiles.panel_stride;
    for (int64_t c = columns.first; c < columns.first + columns.count; c += kTileColumns) {
      tiles.prefetcher->step();
      Floats sums[kRows][kVectors];
      for_each_vector(sums, initial_sums + c, tiles.initial_stride,
                      [](Floats& x, const float* from) HWY_ATTR { x = load(from); });
      if (finishes) epilogue.prefetch<kRows>(output + c);
      const Weight* panel = std::exchange(next_panel, next_panel + tiles.panel_stride);
      const int64_t* offset = tiles.depth_offsets;
      const int64_t* const end = offset + tiles.depth;
      do {
        Floats weights[kVectors];
        RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load(panel + v * kLanes);
        RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
          multiply_add<kArithmetic>(splat_word(inputs[r] + *offset), weights, sums[r]);
        }
        panel += kTileColumns;
      } while (++offset != end);
      if (finishes) {
        epilogue(sums, output + c);
      } else {
        for_each_vector(sums, tiles.sums + row * tiles.stride + c, tiles.stride,
                        [](Floats& x, float* to) HWY_ATTR { store(x, to); });
      }
    }
  }
}

template <Arithmetic kArithmetic, typename Weight, int kRows = kTileRows,
          int kVectors = kTileVectors>
auto kernel_for(int64_t rows, int64_t vectors) -> void (*)(const Tiles&, Span, Span) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return kernel_for<kArithmetic, Weight, kRows - 1, kVectors>(rows, vectors);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors)
      return kernel_for<kArithmetic, Weight, kRows, kVectors - 1>(rows, vectors);
  }
  return multiply_region<kArithmetic, Weight, kRows, kVectors>;
}

/// The tiles' heights differ by at most one, since a very low tile waits on its own sums.
template <Arithmetic kArithmetic, typename Weight = float>
void multiply_as(const Tiles& tiles) {
  const auto rows = static_cast<uint32_t>(tiles.rows.count);
  const uint32_t count = (rows + kTileRows - 1) / kTileRows;
  const int64_t low = rows / count;
  const int64_t high_rows = rows % count * (low + 1);
  const int64_t vectors = ceil_div(tiles.columns.count, kLanes);
  const int64_t last = vectors % kTileVectors;
  const int64_t wide = (vectors - last) * kLanes;
  const auto multiply_rows = [&](Span these, int64_t height) HWY_ATTR {
    if (these.count == 0) return;
    if (wide > 0) kernel_for<kArithmetic, Weight>(height, kTileVectors)(tiles, these, {0, wide});
    if (last > 0)
      kernel_for<kArithmetic, Weight>(height, last)(tiles, these, {wide, last * kLanes});
  };
  multiply_rows({0, high_rows}, low + 1);
  multiply_rows({high_rows, rows - high_rows}, low);
}

}  // namespace

void multiply_tiles(Arithmetic arithmetic, const Tiles& tiles) {
#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64
  if (arithmetic == Arithmetic::quads) return multiply_as<Arithmetic::quads>(tiles);
#elif HWY_TARGET == HWY_AVX2
  if (tiles.has_halves) return multiply_as<Arithmetic::floats, Half>(tiles);
#endif
  if (arithmetic == Arithmetic::floats) return multiply_as<Arithmetic::floats>(tiles);
  multiply_as<Arithmetic::pairs>(tiles);
}

bool suits_half_panels([[maybe_unused]] const Weights& weights, [[maybe_unused]] Span depth) {
#if HWY_TARGET == HWY_AVX2
  const bool has_halves = weights.coded == nullptr ? weights.dtype == DType::fp16
                                                   : weights.coded->dtype == DType::fp16 &&
                                                         suits_pack_codes(weights, depth);
  return weights.transposed && has_halves && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

Arithmetic integer_arithmetic() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return Arithmetic::quads;
#elif HWY_ARCH_ARM_A64
  static const bool has_dots = has_dot_product_instructions();
  if (has_dots) return Arithmetic::quads;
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
