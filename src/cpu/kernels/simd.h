// What every file of vector kernels starts from. Such a file is compiled once for each instruction
// set, by including itself, so this header has no include guard of the usual kind:
//
//     #define HWY_TARGET_INCLUDE "cpu/kernels/twice.cpp"
//     #include "cpu/kernels/simd.h"
//
//     HWY_BEFORE_NAMESPACE();
//     namespace russet::kernels::HWY_NAMESPACE {
//     void twice(float* x, int64_t count) {
//       for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
//         store(load(x + i, n) * splat(2), x + i, n);
//       });
//     }
//     }
//     HWY_AFTER_NAMESPACE();
//
//     #if HWY_ONCE
//     namespace russet::kernels {
//     HWY_EXPORT(twice);
//     void twice(float* x, int64_t count) { HWY_DYNAMIC_DISPATCH(twice)(x, count); }
//     }
//     #endif

#include "cpu/kernels/simd_targets.h"

#ifdef HWY_TARGET_INCLUDE
#include <hwy/foreach_target.h>
#endif
#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "russet/dtype.h"

// For a lambda that is the body of a hot loop. GCC leaves a large one out of line even in a
// function that is flattened, and what it captures then stays in memory.
#define RUSSET_LOOP_BODY HWY_ATTR __attribute__((always_inline))

#if defined(RUSSET_SIMD_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSSET_SIMD_H
#undef RUSSET_SIMD_H
#else
#define RUSSET_SIMD_H
#endif

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The tag of a vector with as many lanes as a full vector of floats.
template <typename T>
using Tag = hn::Rebind<T, hn::ScalableTag<float>>;
using Floats = hn::Vec<Tag<float>>;
using Ints = hn::Vec<Tag<int32_t>>;
inline constexpr Tag<float> kFloats;
inline constexpr Tag<int32_t> kInts;
/// 4, 8 or 16.
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

/// A lane count that is known at compile time to be kLanes.
struct AllLanes {
  constexpr operator int64_t() const { return kLanes; }
};

/// Calls `body(index, lanes)` for each vector of `count` elements. `lanes` is for load() and
/// store(): AllLanes, or a count for a partial last vector.
template <typename Body>
HWY_INLINE void for_vectors(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes());
  if (i < count) body(i, count - i);
}

// Highway's own fp16 conversions mishandle ties, overflow and infinities where the processor has
// no instruction for them.
#if HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64

HWY_INLINE Floats from_half_bits(hn::Vec<Tag<uint16_t>> bits) {
  return hn::PromoteTo(kFloats, hn::BitCast(Tag<hwy::float16_t>(), bits));
}

HWY_INLINE hn::Vec<Tag<uint16_t>> to_half_bits(Floats x) {
  return hn::BitCast(Tag<uint16_t>(), hn::DemoteTo(Tag<hwy::float16_t>(), x));
}

/// To the nearest value that fp16 holds, ties to even. What is too large becomes infinite.
HWY_INLINE Floats round_to_half(Floats x) { return from_half_bits(to_half_bits(x)); }

#else

HWY_INLINE Floats from_half_bits(hn::Vec<Tag<uint16_t>> bits) {
  const Ints wide = hn::PromoteTo(kInts, bits);
  const Ints magnitude = wide & hn::Set(kInts, 0x7FFF);
  const Ints rebias = hn::IfThenElse(magnitude > hn::Set(kInts, 0x7BFF), hn::Set(kInts, 224 << 23),
                                     hn::Set(kInts, 112 << 23));
  const Ints normal = hn::ShiftLeft<13>(magnitude) + rebias;
  const Ints subnormal = hn::BitCast(kInts, hn::ConvertTo(kFloats, magnitude) * splat(0x1p-24F));
  const Ints result = hn::IfThenElse(magnitude < hn::Set(kInts, 0x400), subnormal, normal);
  return hn::BitCast(kFloats, result | hn::ShiftLeft<16>(wide ^ magnitude));
}

HWY_INLINE Floats round_to_half(Floats x) {
  // Adding 2^13 times the leading power of two leaves just the bits that fp16 has.
  const Floats infinity = hn::Inf(kFloats);
  const Floats power = hn::Min(hn::Max(x & infinity, splat(0x1p-14F)), splat(0x1p16F));
  const Floats shift = power * splat(0x1p13F);
  const Floats rounded = (hn::Abs(x) + shift) - shift;
  return hn::CopySignToAbs(hn::IfThenElse(rounded > splat(65504.0F), infinity, rounded), x);
}

HWY_INLINE hn::Vec<Tag<uint16_t>> to_half_bits(Floats x) {
  // Scaled so, a float has fp16's exponent and mantissa in the bits from 13 up.
  const Ints scaled = hn::BitCast(kInts, hn::Abs(round_to_half(x)) * splat(0x1p-112F));
  const Ints magnitude = hn::ShiftRight<13>(scaled) & hn::Set(kInts, 0x7FFF);
  const Ints sign = hn::ShiftRight<16>(hn::BitCast(kInts, x)) & hn::Set(kInts, 0x8000);
  return hn::DemoteTo(Tag<uint16_t>(), magnitude | sign);
}

#endif

// The types of these vectors are deduced, since Highway refuses even to name a vector of Half.

/// Reads kLanes elements, at any alignment. fp16 is widened to floats.
template <typename T>
HWY_INLINE auto load(const T* from, AllLanes /*lanes*/ = {}) {
  return hn::LoadU(Tag<T>(), from);
}

/// Reads only the first `lanes` elements, from 0 to kLanes; the rest are zero.
template <typename T>
HWY_INLINE auto load(const T* from, int64_t lanes) {
#if HWY_MEM_OPS_MIGHT_FAULT
  if (lanes == kLanes) return load(from);
  T padded[kLanes] = {};
  std::memcpy(padded, from, lanes * sizeof(T));
  return load(padded);
#else
  return hn::MaskedLoad(hn::FirstN(Tag<T>(), lanes), Tag<T>(), from);
#endif
}

HWY_INLINE Floats load(const Half* from, AllLanes /*lanes*/ = {}) {
  return from_half_bits(load(&from->bits));
}
HWY_INLINE Floats load(const Half* from, int64_t lanes) {
  return from_half_bits(load(&from->bits, lanes));
}

template <typename Vector, typename T>
HWY_INLINE void store(Vector x, T* to, AllLanes /*lanes*/ = {}) {
  hn::StoreU(x, Tag<T>(), to);
}

/// Writes only the first `lanes` elements.
template <typename Vector, typename T>
HWY_INLINE void store(Vector x, T* to, int64_t lanes) {
#if HWY_MEM_OPS_MIGHT_FAULT
  if (lanes == kLanes) return store(x, to);
  T all[kLanes];
  store(x, all);
  std::memcpy(to, all, lanes * sizeof(T));
#else
  hn::BlendedStore(x, hn::FirstN(Tag<T>(), lanes), Tag<T>(), to);
#endif
}

HWY_INLINE void store(Floats x, Half* to, AllLanes /*lanes*/ = {}) {
  store(to_half_bits(x), &to->bits);
}
HWY_INLINE void store(Floats x, Half* to, int64_t lanes) {
  store(to_half_bits(x), &to->bits, lanes);
}

HWY_INLINE float sum_of_lanes(Floats x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
