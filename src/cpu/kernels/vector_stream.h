// Vectors from a Source and to a Sink, for each instruction set; include this after simd.h. The
// branches on the encoding are loop-invariant, which costs little and saves a copy of each kernel
// for each encoding.

#include "cpu/kernels/stream.h"
#include "cpu/kernels/vector_math.h"

#if defined(RUSSET_VECTOR_STREAM_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSSET_VECTOR_STREAM_H
#undef RUSSET_VECTOR_STREAM_H
#else
#define RUSSET_VECTOR_STREAM_H
#endif

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// An Encoding's arithmetic. With its top bit flipped, int8 is uint8 with a higher zero point.
class Codec {
 public:
  using Codes = hn::Vec<Tag<uint8_t>>;

  HWY_INLINE explicit Codec(const Encoding& encoding)
      : Codec(encoding, encoding.dtype == DType::int8 ? 128 : 0) {}

  HWY_INLINE Floats decode(Codes codes) const {
    return (hn::ConvertTo(kFloats, hn::PromoteTo(kInts, codes ^ flip_)) - zero_) * scale_;
  }

  HWY_INLINE Codes encode(Floats x) const {
    const Floats steps = x / scale_;
    const Floats number = hn::IfThenZeroElse(hn::IsNaN(steps), steps);
    const Floats saturated = hn::Min(hn::Max(number, hn::Neg(zero_)), splat(255) - zero_);
    // Adding 1.5 * 2^23 rounds, and leaves the result in the low bits.
    const Floats code = (saturated + splat(0x1.8p23F)) + zero_;
    return hn::TruncateTo(Tag<uint8_t>(), hn::BitCast(Tag<uint32_t>(), code)) ^ flip_;
  }

 private:
  HWY_INLINE Codec(const Encoding& encoding, uint8_t flip)
      : scale_(splat(encoding.scale)),
        zero_(splat(static_cast<float>(encoding.zero_point + flip))),
        flip_(hn::Set(Tag<uint8_t>(), flip)) {}

  Floats scale_;
  Floats zero_;
  Codes flip_;
};

class Reader {
 public:
  /// With `repeats`, the first element is broadcast.
  HWY_INLINE explicit Reader(const Source& source, bool repeats = false)
      : codec_(source.encoding),
        data_(source.data),
        quantized_(source.encoding.is_quantized()),
        repeats_(repeats) {
    read_first();
  }

  /// One that starts at a later element.
  HWY_INLINE Reader from(int64_t index) const {
    Reader rest = *this;
    rest.data_ = quantized_ ? static_cast<const void*>(codes() + index) : floats() + index;
    rest.read_first();
    return rest;
  }

  template <typename Lanes>
  HWY_INLINE Floats operator()(int64_t index, Lanes lanes) const {
    if (repeats_) return first_;
    return quantized_ ? codec_.decode(load(codes() + index, lanes)) : load(floats() + index, lanes);
  }

 private:
  HWY_INLINE void read_first() {
    if (!repeats_) return;
    first_ = quantized_ ? codec_.decode(hn::Set(Tag<uint8_t>(), *codes())) : splat(*floats());
  }

  const float* floats() const { return static_cast<const float*>(data_); }
  const uint8_t* codes() const { return static_cast<const uint8_t*>(data_); }

  Floats first_ = splat(0);
  Codec codec_;
  const void* data_;
  bool quantized_;
  bool repeats_;
};

class Writer {
 public:
  HWY_INLINE explicit Writer(const Sink& sink)
      : low_(splat(sink.low)),
        high_(splat(sink.high)),
        codec_(sink.encoding),
        data_(sink.data),
        quantized_(sink.encoding.is_quantized()),
        clamps_(sink.clamps()),
        rounds_(sink.rounds) {}

  template <typename Lanes>
  HWY_INLINE void operator()(Floats x, int64_t index, Lanes lanes) const {
    if (clamps_) x = clamp(x, low_, high_);
    if (quantized_) return store(codec_.encode(x), static_cast<uint8_t*>(data_) + index, lanes);
    store(rounds_ ? round_to_half(x) : x, static_cast<float*>(data_) + index, lanes);
  }

 private:
  Floats low_;
  Floats high_;
  Codec codec_;
  void* data_;
  bool quantized_;
  bool clamps_;
  bool rounds_;
};

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
