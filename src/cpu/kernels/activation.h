#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "cpu/kernels/stream.h"

namespace russet::kernels {

/// A function of one float that has a vector routine. All of them propagate NaN.
struct Activation {
  enum class Kind {
    none,
    clamp,             ///< min(max(x, alpha), beta)
    linear,            ///< alpha x + beta
    leaky_relu,        ///< min(x < 0 ? alpha x : x, beta)
    thresholded_relu,  ///< x < alpha ? 0 : x
    elu,               ///< x < 0 ? alpha (e^x - 1) : x
    sigmoid,
    sigmoid_hard,  ///< min(max(alpha x + beta, 0), 1)
    hard_swish,    ///< x < threshold ? 0 : x sigmoid_hard(x)
    silu,          ///< x sigmoid(alpha x)
    gelu,
    gelu_tanh,
    tanh,  ///< alpha tanh(beta x)
    softplus,
    softsign,
    exp,
    erf,
    log,      ///< ln(x + alpha)
    inverse,  ///< 1 / (x + alpha)
    rsqrt,    ///< 1 / sqrt(x + alpha)
    sqrt,
    square,
    abs,
    sign,
    floor,
    ceil,
    round,  ///< Ties go to even.
  };

  Kind kind = Kind::none;
  float alpha = 0;
  float beta = 0;
  float threshold = 0;
};

/// Works on this thread, and perhaps in place. With `rounds` the results are rounded to fp16.
void activate(const Activation& activation, const float* x, float* y, int64_t count,
              bool rounds = false);

void activate(const Activation& activation, const Source& x, const Sink& y, int64_t count,
              ThreadPool& pool);

}  // namespace russet::kernels
