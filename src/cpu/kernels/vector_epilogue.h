// An Epilogue on sums that are still in registers, for each instruction set.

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

/// Applies every step of an epilogue but the activation. It works on a block of vectors, to
/// amortize its branches.
/// `row` and `column` are those of the block's first sum, and `lanes` those of each vector.
class EpilogueKernel {
 public:
  explicit EpilogueKernel(const Epilogue& epilogue)
      : e_(epilogue),
        requantize_(epilogue.quantize),
        output_(epilogue.output.encoding),
        clamps_(epilogue.output.clamps()) {}

  const Epilogue& epilogue() const { return e_; }
  /// Whether operator() does all that the epilogue asks.
  bool is_complete() const { return e_.activation.kind == Activation::Kind::none; }

  template <int kRows, int kVectors, typename Lanes = AllLanes>
  HWY_INLINE void operator()(Floats (&sums)[kRows][kVectors], int64_t row, int64_t column,
                             Lanes lanes = {}) const {
    add(sums, row, column, lanes);
    write(sums, row, column, lanes);
  }

  /// The steps before the activation.
  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void add(Floats (&sums)[kRows][kVectors], int64_t row, int64_t column,
                      Lanes lanes) const {
    if (e_.scales != nullptr) {
      each(sums, e_.scales + e_.first_column + column, 0, [&](Floats& x, auto* scale) HWY_ATTR {
        x = hn::ConvertTo(kFloats, hn::BitCast(kInts, x)) * load(scale, lanes);
      });
    }
    const auto add_floats = [&](Floats& x, auto* from) HWY_ATTR { x += load(from, lanes); };
    if (e_.bias != nullptr) each(sums, e_.bias + e_.first_column + column, 0, add_floats);
    if (e_.quantize.is_quantized()) {
      const Floats shift =
          splat(static_cast<float>(e_.quantize.zero_point - e_.dequantize.zero_point));
      const Floats scale = splat(e_.dequantize.scale);
      each(sums, [&](Floats& x) HWY_ATTR { x = (hn::Round(requantize_(x)) + shift) * scale; });
    }
    if (e_.residual.data == nullptr) return;
    const int64_t at = element(row, column);
    const Encoding& encoding = e_.residual.encoding;
    if (!encoding.is_quantized()) {
      return each(sums, static_cast<const float*>(e_.residual.data) + at, e_.stride, add_floats);
    }
    // With its top bit flipped, int8 is uint8 with a higher zero point.
    const int32_t flip = encoding.dtype == DType::int8 ? 0x80 : 0;
    const Ints zero = hn::Set(kInts, encoding.zero_point + flip);
    each(sums, static_cast<const uint8_t*>(e_.residual.data) + at, e_.stride,
         [&](Floats& x, auto* codes) HWY_ATTR {
           const Ints code = hn::PromoteTo(kInts, load(codes, lanes)) ^ hn::Set(kInts, flip);
           x = hn::MulAdd(hn::ConvertTo(kFloats, code - zero), splat(encoding.scale), x);
         });
  }

  /// The steps after it.
  template <int kRows, int kVectors, typename Lanes>
  HWY_INLINE void write(Floats (&sums)[kRows][kVectors], int64_t row, int64_t column,
                        Lanes lanes) const {
    const Sink& sink = e_.output;
    const int64_t at = element(row, column);
    if (clamps_) {
      each(sums, [&](Floats& x) HWY_ATTR { x = clamp(x, splat(sink.low), splat(sink.high)); });
    }
    if (sink.encoding.is_quantized()) {
      each(sums, [&](Floats& x) HWY_ATTR { x = output_(x); });
      // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
      const Ints zero = hn::Set(kInts, sink.encoding.zero_point);
      return each(sums, static_cast<uint8_t*>(sink.data) + at, e_.stride,
                  [&](Floats& x, uint8_t* to) HWY_ATTR {
                    const Ints code = hn::BitCast(kInts, x + splat(0x1.8p23F)) + zero;
                    store(hn::TruncateTo(Tag<uint8_t>(), hn::BitCast(Tag<uint32_t>(), code)), to,
                          lanes);
                  });
    }
    if (sink.rounds) each(sums, [](Floats& x) HWY_ATTR { x = round_to_half(x); });
    each(sums, static_cast<float*>(sink.data) + at, e_.stride,
         [&](Floats& x, float* to) HWY_ATTR { store(x, to, lanes); });
  }

 private:
  /// Computes x / scale, clamped to the encoding's range relative to its zero point, and not yet
  /// rounded. Unlike a Codec it multiplies by the reciprocal: a sum that has skipped its rounding
  /// has no exact ties to preserve.
  class Quantizer {
   public:
    explicit Quantizer(const Encoding& encoding)
        : inverse_scale_(1 / encoding.scale),
          lowest_(static_cast<float>((encoding.dtype == DType::int8 ? -128 : 0) -
                                     encoding.zero_point)) {}

    HWY_INLINE Floats operator()(Floats x) const {
      const Floats steps = x * splat(inverse_scale_);
      const Floats number = hn::IfThenElseZero(steps == steps, steps);  // NOLINT(misc-redundant-*)
      return hn::Min(hn::Max(number, splat(lowest_)), splat(lowest_ + 255));
    }

   private:
    float inverse_scale_;
    float lowest_;
  };

  int64_t element(int64_t row, int64_t column) const {
    return e_.origin + row * e_.stride + e_.first_column + column;
  }

  /// Calls `body(vector, pointer)` with each vector's place in a matrix.
  template <int kRows, int kVectors, typename T, typename Body>
  HWY_INLINE static void each(Floats (&sums)[kRows][kVectors], T* matrix, int64_t stride,
                              const Body& body) {
    RUSSET_UNROLL for (int r = 0; r < kRows; ++r) {
      RUSSET_UNROLL for (int v = 0; v < kVectors; ++v) {
        body(sums[r][v], matrix + r * stride + v * kLanes);
      }
    }
  }

  template <int kRows, int kVectors, typename Body>
  HWY_INLINE static void each(Floats (&sums)[kRows][kVectors], const Body& body) {
    RUSSET_UNROLL for (int i = 0; i < kRows * kVectors; ++i) body(sums[i / kVectors][i % kVectors]);
  }

  const Epilogue e_;
  Quantizer requantize_;
  Quantizer output_;
  bool clamps_;
};

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
