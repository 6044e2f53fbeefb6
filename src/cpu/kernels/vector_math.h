// Functions of a vector of floats, for each instruction set; include this after simd.h. They are
// within 4 ulp unless they say otherwise, give their limits at infinity, and propagate NaN.

#include "cpu/kernels/simd.h"

#include <hwy/contrib/math/math-inl.h>

#if defined(RUSSET_VECTOR_MATH_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RUSSET_VECTOR_MATH_H
#undef RUSSET_VECTOR_MATH_H
#else
#define RUSSET_VECTOR_MATH_H
#endif

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// NaN if either is. Highway's Max and Min leave that to the processor.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(b)), b, a);
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(b)), b, a);
}

HWY_INLINE Floats relu(Floats x) { return hn::IfThenZeroElse(x < splat(0), x); }

/// If the bounds cross, `high` wins.
HWY_INLINE Floats clamp(Floats x, Floats low, Floats high) {
#if HWY_ARCH_X86
  return hn::Min(high, hn::Max(low, x));  // These give their second operand if either is NaN.
#else
  const Floats raised = hn::IfThenElse(x < low, low, x);
  return hn::IfThenElse(raised > high, high, raised);
#endif
}

HWY_INLINE Floats hard_swish(Floats x, float alpha, float beta, float threshold) {
  const Floats gate = clamp(hn::MulAdd(splat(alpha), x, splat(beta)), splat(0), splat(1));
  return hn::IfThenZeroElse(x < splat(threshold), x * gate);
}

/// The coefficients start with that of the highest power.
template <typename... Rest>
HWY_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

/// e^x as `fraction * power`, for x from -87.4 to 89. The power of two may be infinite.
struct Exponential {
  HWY_INLINE explicit Exponential(Floats x) {
    // x = n ln 2 + r. Adding 1.5 * 2^23 rounds n, and leaves it in the low bits.
    constexpr float kRounder = 0x1.8p23F + 127;
    const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRounder));
    const Floats n = shifted - splat(kRounder);
    const Floats r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
    fraction =
        polynomial(r, 0.001388252F, 0.008366514F, 0.0416672F, 0.16666543F, 0.49999997F, 1.0F, 1.0F);
    power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
  }

  Floats fraction;
  Floats power;
};

/// e^x, where that is a normal float.
HWY_INLINE Floats exp_in_range(Floats x) {
  const Exponential e(x);
  const Ints exponent = hn::BitCast(kInts, e.power) - hn::BitCast(kInts, splat(1));
  return hn::BitCast(kFloats, hn::BitCast(kInts, e.fraction) + exponent);
}

/// e^x for x up to 0, which is faster.
HWY_INLINE Floats exp_of_negative(Floats x) {
  const Exponential e(clamp(x, splat(-88), splat(0)));  // The power is 0 at -88.
  return e.fraction * e.power;
}

/// Gives 0 in place of a subnormal, on which some processors are slow.
HWY_INLINE Floats exp(Floats x) {
  const Floats finite = hn::IfThenZeroElse(x < splat(-87.3365F), exp_in_range(x));
  return hn::IfThenElse(x <= splat(88.72283F), finite, x + hn::Inf(kFloats));
}

HWY_INLINE Floats log(Floats x) {
  const Floats infinity = hn::Inf(kFloats);
  const Floats positive = hn::IfThenElse(x < infinity, hn::Log(kFloats, x), x);
  const Floats edge = hn::IfThenElse(x == splat(0), hn::Neg(infinity), hn::NaN(kFloats));
  return hn::IfThenElse(x > splat(0), positive, edge);
}

HWY_INLINE Floats tanh(Floats x) { return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kFloats, x)); }

/// x / (1 + e^-gate)
HWY_INLINE Floats gated(Floats x, Floats gate) {
  const Exponential e(clamp(hn::Neg(gate), splat(-80), splat(89)));
  return x / hn::MulAdd(e.fraction, e.power, splat(1));
}
HWY_INLINE Floats sigmoid(Floats x) { return gated(splat(1), x); }

HWY_INLINE Floats softplus(Floats x) {
  return relu(x) + hn::Log1p(kFloats, exp(hn::Neg(hn::Abs(x))));
}

HWY_INLINE Floats erf(Floats x) {
  // Minimax fits of erf(x) / x - 1 below 1, and of ln erfc(x) from 1 to 4.
  const Floats size = hn::Abs(x);
  const Floats excess = polynomial(x * x, 7.889119e-05F, -0.0008020841F, 0.005189535F,
                                   -0.026854444F, 0.112836F, -0.37612626F, 0.12837917F);
  const Floats log_erfc =
      polynomial(hn::Min(size, splat(4)), -2.168685e-05F, 0.00044133636F, -0.004204562F,
                 0.025208257F, -0.10841858F, -0.6332199F, -1.1295785F, 0.00018804023F);
  const Floats large = hn::CopySignToAbs(splat(1) - exp_in_range(log_erfc), x);
  return hn::IfThenElse(size >= splat(1), large, hn::MulAdd(excess, x, x));
}

/// x times the normal distribution function. Below -1 the error is under 1e-7, though not 4 ulp.
HWY_INLINE Floats gelu(Floats x) {
  // A minimax fit of the logarithm of the distribution's tail, which is negligible beyond 6.
  const Floats size = hn::Abs(x);
  const Floats log_tail = polynomial(size, 9.45623e-08F, -2.4202197e-06F, 2.4322168e-05F,
                                     -0.000101865924F, -0.00017407093F, 0.0050056004F, -0.03646288F,
                                     -0.31827512F, -0.79788804F, -0.6931471F);
  const Exponential tail(log_tail);
  return relu(x) - hn::IfThenElseZero(size < splat(6), size * tail.fraction * tail.power);
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
