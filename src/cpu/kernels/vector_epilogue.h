// An Epilogue on sums that are still in registers, for each instruction set.

#include <algorithm>
#include <cmath>

#include "cpu/kernels/epilogue.h"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_math.h"

// Before a short loop over an array of vectors, which can then stay in registers.
#define RUSSET_UNROLL _Pragma("GCC unroll 24")

#if defined(RUSSET_VECTOR_EPILOGUE_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSSET_VECTOR_EPILOGUE_H
#undef RUSSET_VECTOR_EPILOGUE_H
#else
#define RUSSET_VECTOR_EPILOGUE_H
#endif

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// Calls `body(vector, pointer)` with each vector's place in a matrix.
template <int kRows, int kVectors, typename T, typename Body>
HWY_INLINE void for_each_vector(Floats (&block)[kRows][kVectors], T* matrix, int64_t stride,
                                const Body& body) {
  RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
    if (r > 0) matrix += stride;
    // Or GCC computes every vector's offset ahead, and keeps them all on the stack.
    asm("" : "+r"(matrix));
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) body(block[r][v], matrix + v * kLanes);
  }
}

template <int kRows, int kVectors, typename Body>
HWY_INLINE void for_each_vector(Floats (&block)[kRows][kVectors], const Body& body) {
  RUSSET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) body(block[i / kVectors][i % kVectors]);
}

/// The steps of an epilogue that are short enough to end each kernel's inner loop: a residual of
/// floats, a hard swish, a clamp and the rounding. A block's first sum goes to the element `at`,
/// counted from the output's first row and column.
class LightEpilogue {
 public:
  LightEpilogue() = default;
  explicit LightEpilogue(const Epilogue& e)
      : stride_(e.stride),
        activation_(e.activation),
        low_(e.output.low),
        high_(e.output.high),
        clamps_(e.output.clamps()),
        rounds_(e.output.rounds) {
    const int64_t first = e.origin + e.first_column;
    if (e.residual.data != nullptr)
      residual_ = static_cast<const float*>(e.residual.from(first).data);
    output_ = static_cast<float*>(e.output.from(first).data);
  }

  /// Whether these steps are all that an epilogue has.
  static bool suits(const Epilogue& e) {
    const Activation::Kind kind = e.activation.kind;
    return (kind == Activation::Kind::none || kind == Activation::Kind::hard_swish) &&
           e.scales == nullptr && e.bias == nullptr && !e.quantize.is_quantized() &&
           !e.residual.encoding.is_quantized() && !e.output.encoding.is_quantized();
  }

  int64_t stride() const { return stride_; }

  template <int kRows>
  HWY_INLINE void prefetch(int64_t at) const {
    if (residual_ == nullptr) return;
    Floats unused[kRows][1];
    for_each_vector(unused, residual_ + at, stride_,
                    [](Floats& /*x*/, const float* from) HWY_ATTR { __builtin_prefetch(from); });
  }

  template <int kRows, int kVectors>
  HWY_INLINE void operator()(Floats (&sums)[kRows][kVectors], int64_t at) const {
    if (residual_ != nullptr) add_residual(sums, at, AllLanes());
    swish(sums);
    write(sums, at, AllLanes());
  }

  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void add_residual(Floats (&sums)[kRows][kVectors], int64_t at, Lanes lanes) const {
    for_each_vector(sums, residual_ + at, stride_,
                    [&](Floats& x, const float* from) HWY_ATTR { x += load(from, lanes); });
  }

  template <int kRows, int kVectors>
  HWY_INLINE void swish(Floats (&sums)[kRows][kVectors]) const {
    const Activation& a = activation_;
    if (a.kind != Activation::Kind::hard_swish) return;
    for_each_vector(sums,
                    [&](Floats& x) HWY_ATTR { x = hard_swish(x, a.alpha, a.beta, a.threshold); });
  }

  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void write(Floats (&sums)[kRows][kVectors], int64_t at, Lanes lanes) const {
    if (clamps_)
      for_each_vector(sums, [&](Floats& x) HWY_ATTR { x = clamp(x, splat(low_), splat(high_)); });
    if (rounds_) for_each_vector(sums, [](Floats& x) HWY_ATTR { x = round_to_half(x); });
    for_each_vector(sums, output_ + at, stride_,
                    [&](Floats& x, float* to) HWY_ATTR { store(x, to, lanes); });
  }

 private:
  const float* residual_ = nullptr;
  float* output_ = nullptr;
  int64_t stride_ = 0;
  Activation activation_;
  float low_ = 0;
  float high_ = 0;
  bool clamps_ = false;
  bool rounds_ = false;
};

/// Applies every step of an epilogue but a rare activation. It works on a block of vectors, to
/// amortize its branches.
/// `row` and `column` are those of the block's first sum, and `lanes` those of each vector.
class EpilogueKernel {
 public:
  explicit EpilogueKernel(const Epilogue& epilogue)
      : e_(epilogue),
        requantize_({.encoding = epilogue.quantize}),
        output_(epilogue.output),
        light_(epilogue) {}

  const Epilogue& epilogue() const { return e_; }
  /// Whether add() and write() do all that the epilogue asks.
  bool is_complete() const {
    using enum Activation::Kind;
    const Activation::Kind kind = e_.activation.kind;
    return kind == none || kind == hard_swish || kind == silu || kind == gelu;
  }

  /// The steps before the activation.
  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void add(Floats (&sums)[kRows][kVectors], int64_t row, int64_t column,
                      Lanes lanes) const {
    if (e_.has_integers) {
      for_each_vector(
          sums, [](Floats& x) HWY_ATTR { x = hn::ConvertTo(kFloats, hn::BitCast(kInts, x)); });
    }
    if (e_.scales != nullptr) {
      for_each_vector(sums, e_.scales + e_.first_column + column, 0,
                      [&](Floats& x, auto* scale) HWY_ATTR { x *= load(scale, lanes); });
    }
    if (e_.bias != nullptr) {
      for_each_vector(sums, e_.bias + e_.first_column + column, 0,
                      [&](Floats& x, auto* bias) HWY_ATTR { x += load(bias, lanes); });
    }
    if (e_.quantize.is_quantized()) {
      requantize_(sums);
      const Floats shift =
          splat(static_cast<float>(e_.quantize.zero_point - e_.dequantize.zero_point) - kRounder);
      for_each_vector(sums, [&](Floats& x) HWY_ATTR {
        x = (x + splat(kRounder) + shift) * splat(e_.dequantize.scale);
      });
    }
    if (e_.residual.data == nullptr) return;
    const int64_t at = element(row, column);
    const Encoding& encoding = e_.residual.encoding;
    if (!encoding.is_quantized()) return light_.add_residual(sums, row * e_.stride + column, lanes);
    const auto add_codes = [&](const auto* codes) RUSSET_LOOP_BODY {
      for_each_vector(sums, codes + at, e_.stride, [&](Floats& x, auto* from) HWY_ATTR {
        const Ints steps =
            hn::PromoteTo(kInts, load(from, lanes)) - hn::Set(kInts, encoding.zero_point);
        x = hn::MulAdd(hn::ConvertTo(kFloats, steps), splat(encoding.scale), x);
      });
    };
    if (encoding.dtype == DType::int8)
      return add_codes(static_cast<const int8_t*>(e_.residual.data));
    add_codes(static_cast<const uint8_t*>(e_.residual.data));
  }

  /// The steps after a rare activation.
  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void write(Floats (&sums)[kRows][kVectors], int64_t row, int64_t column,
                        Lanes lanes) const {
    const Sink& sink = e_.output;
    const int64_t at = element(row, column);
    const Activation& activation = e_.activation;
    light_.swish(sums);
    if (activation.kind == Activation::Kind::silu) {
      for_each_vector(sums, [&](Floats& x) HWY_ATTR { x = gated(x, splat(activation.alpha) * x); });
    } else if (activation.kind == Activation::Kind::gelu) {
      for_each_vector(sums, [](Floats& x) HWY_ATTR { x = gelu(x); });
    }
    if (!sink.encoding.is_quantized()) return light_.write(sums, row * e_.stride + column, lanes);
    output_(sums);
    // An even number leaves ties as they are.
    const int32_t odd = sink.encoding.zero_point & 1;
    const Floats rounder = splat(kRounder + static_cast<float>(sink.encoding.zero_point - odd));
    for_each_vector(sums, [&](Floats& x) HWY_ATTR { x += rounder; });
    if (odd != 0) for_each_vector(sums, [&](Floats& x) HWY_ATTR { x += splat(1); });
    uint8_t* const to = static_cast<uint8_t*>(sink.data) + at;
    const int64_t stride = e_.stride;
    RUSSET_UNROLL for (int r = 0; r < kRows; ++r) store_low_bytes(sums[r], to + r * stride, lanes);
  }

 private:
  /// Adding this rounds to an integer, and leaves that in the low bits.
  static constexpr float kRounder = 0x1.8p23F;

  /// Computes x / scale, clamped as a sink asks and to its encoding's range relative to the zero
  /// point, and not yet rounded. Unlike a Codec it multiplies by the reciprocal: a sum that has
  /// skipped its rounding has no exact ties to preserve.
  class Quantizer {
   public:
    explicit Quantizer(const Sink& sink) : inverse_scale_(1 / sink.encoding.scale) {
      const auto lowest = static_cast<float>((sink.encoding.dtype == DType::int8 ? -128 : 0) -
                                             sink.encoding.zero_point);
      const auto steps = [&](float x) {
        return std::fmin(std::fmax(x * inverse_scale_, lowest), lowest + 255);
      };
      low_ = steps(std::min(sink.low, sink.high));
      high_ = steps(sink.high);
      if (low_ > high_) std::swap(low_, high_);
    }

    template <int kRows, int kVectors>
    HWY_INLINE void operator()(Floats (&sums)[kRows][kVectors]) const {
      for_each_vector(sums, [&](Floats& x) HWY_ATTR {
        x = clamp(x * splat(inverse_scale_), splat(low_), splat(high_));
        x = hn::IfThenElseZero(x == x, x);  // NOLINT(misc-redundant-expression)
      });
    }

   private:
    float inverse_scale_;
    float low_;
    float high_;
  };

  int64_t element(int64_t row, int64_t column) const {
    return e_.origin + row * e_.stride + e_.first_column + column;
  }

  template <int kVectors, typename Lanes>
  HWY_INLINE static void store_low_bytes(Floats (&words)[kVectors], uint8_t* to, Lanes lanes) {
#if HWY_TARGET == HWY_AVX2
    if constexpr (kVectors == 2) {
      // Highway's own way takes an instruction that is slow on AMD's processors.
      const __m256i both =
          _mm256_blend_epi16(_mm256_castps_si256(words[0].raw),
                             _mm256_slli_epi32(_mm256_castps_si256(words[1].raw), 16), 0xAA);
      const __m256i bytes = _mm256_shuffle_epi8(
          both, _mm256_setr_epi8(0, 4, 8, 12, -1, -1, -1, -1, 2, 6, 10, 14, -1, -1, -1, -1, -1, -1,
                                 -1, -1, 0, 4, 8, 12, -1, -1, -1, -1, 2, 6, 10, 14));
      return _mm_storeu_si128(
          reinterpret_cast<__m128i*>(to),
          _mm_or_si128(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)));
    }
#endif
    RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(hn::TruncateTo(Tag<uint8_t>(), hn::BitCast(Tag<uint32_t>(), words[v])), to + v * kLanes,
            lanes);
    }
  }

  const Epilogue e_;
  Quantizer requantize_;
  Quantizer output_;
  LightEpilogue light_;
};

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
