#include "cpu/kernels/activation.h"

#include <algorithm>

#include "cpu/kernels/runs.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/activation.cpp"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_stream.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// The last vector takes the same path as the others, so that `function` is compiled only once.
template <typename Function>
HWY_NOINLINE void transform(const float* x, float* y, int64_t count, bool rounds,
                            Function function) {
  for (; count > 0; count -= kLanes, x += kLanes, y += kLanes) {
    const bool whole = HWY_LIKELY(count >= kLanes);
    Floats result = function(whole ? load(x) : load(x, count));
    if (rounds) result = round_to_half(result);
    if (!whole) return store(result, y, count);
    store(result, y);
  }
}

void activate_floats(const Activation& activation, const float* from, float* to, int64_t count,
                     bool rounds) {
  const float alpha = activation.alpha;
  const float beta = activation.beta;
// A lambda needs its target named, and each case would repeat that.
#define RUSSET_CASE(kind, result) \
  case Activation::Kind::kind:    \
    return transform(from, to, count, rounds, [=](Floats x) HWY_ATTR { return result; })

  switch (activation.kind) {
    RUSSET_CASE(none, x);
    RUSSET_CASE(clamp, clamp(x, splat(alpha), splat(beta)));
    RUSSET_CASE(linear, hn::MulAdd(splat(alpha), x, splat(beta)));
    RUSSET_CASE(leaky_relu,
                minimum(hn::IfThenElse(x < splat(0), splat(alpha) * x, x), splat(beta)));
    RUSSET_CASE(thresholded_relu, hn::IfThenZeroElse(x < splat(alpha), x));
    RUSSET_CASE(elu, hn::IfThenElse(x < splat(0), splat(alpha) * hn::Expm1(kFloats, x), x));
    RUSSET_CASE(sigmoid, sigmoid(x));
    RUSSET_CASE(sigmoid_hard, clamp(hn::MulAdd(splat(alpha), x, splat(beta)), splat(0), splat(1)));
    RUSSET_CASE(hard_swish, hard_swish(x, alpha, beta, activation.threshold));
    RUSSET_CASE(silu, gated(x, splat(alpha) * x));
    RUSSET_CASE(gelu, gelu(x));
    // (1 + tanh(u)) / 2 is sigmoid(2 u), and here u = sqrt(2 / pi) (x + 0.044715 x^3).
    RUSSET_CASE(gelu_tanh, gated(x, polynomial(x * x, 0.0713548163F, 1.59576912F) * x));
    RUSSET_CASE(tanh, splat(alpha) * tanh(splat(beta) * x));
    RUSSET_CASE(softplus, softplus(x));
    RUSSET_CASE(softsign, x / (splat(1) + hn::Abs(x)));
    RUSSET_CASE(exp, exp(x));
    RUSSET_CASE(erf, erf(x));
    RUSSET_CASE(log, log(x + splat(alpha)));
    RUSSET_CASE(inverse, splat(1) / (x + splat(alpha)));
    RUSSET_CASE(rsqrt, splat(1) / hn::Sqrt(x + splat(alpha)));
    RUSSET_CASE(sqrt, hn::Sqrt(x));
    RUSSET_CASE(square, x * x);
    RUSSET_CASE(abs, hn::Abs(x));
    RUSSET_CASE(sign, hn::IfThenElse(hn::Abs(x) > splat(0), hn::CopySignToAbs(splat(1), x), x));
    RUSSET_CASE(floor, hn::Floor(x));
    RUSSET_CASE(ceil, hn::Ceil(x));
    RUSSET_CASE(round, hn::Round(x));
  }
#undef RUSSET_CASE
}

void convert_stream(const Source& x, const Sink& y, int64_t count) {
  const Reader read(x);
  const Writer write(y);
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY { write(read(i, n), i, n); });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {
namespace {

HWY_EXPORT(activate_floats);
HWY_EXPORT(convert_stream);

void convert_stream(const Source& x, const Sink& y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(convert_stream)(x, y, count);
}

void activate_stream(const Activation& activation, const Source& x, const Sink& y, int64_t count) {
  if (activation.kind == Activation::Kind::none) return convert_stream(x, y, count);
  if (!x.encoding.is_quantized() && !y.encoding.is_quantized() && !y.clamps()) {
    return activate(activation, static_cast<const float*>(x.data), static_cast<float*>(y.data),
                    count, y.rounds);
  }
  constexpr int64_t kBlock = 1024;
  alignas(64) float block[kBlock];
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t size = std::min(kBlock, count - done);
    convert_stream(x.from(done), {block}, size);
    activate(activation, block, block, size);
    convert_stream({block}, y.from(done), size);
  }
}

}  // namespace

void activate(const Activation& activation, const float* x, float* y, int64_t count, bool rounds) {
  HWY_DYNAMIC_DISPATCH(activate_floats)(activation, x, y, count, rounds);
}

void activate(const Activation& activation, const Source& x, const Sink& y, int64_t count,
              ThreadPool& pool) {
  pool.split(count, kElementGrain, [&](int64_t begin, int64_t end) {
    activate_stream(activation, x.from(begin), y.from(begin), end - begin);
  });
}

}  // namespace russet::kernels
#endif
