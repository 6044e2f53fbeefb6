// A row's errors e add e^T H e to the squared error of its output, where H is the Hessian. With H =
// R^T R and R upper triangular, that is the sum over k of (R e)[k]^2, whose term k depends on e[k]
// and the errors after it. So going backwards, each element is rounded to the code that best
// cancels the errors made so far. This is GPTQ (Frantar et al., 2022), without its inverse.

#include "optimize/rounding/gptq.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"
#include "optimize/rounding/panel.h"

namespace russet::optimize {
namespace {

/// Added to the diagonal, as a share of its mean, so that what few samples miss still counts.
constexpr double kDamping = 0.01;
/// How many channels share one large product.
constexpr int64_t kBand = 48;
/// How many outputs a task takes.
constexpr int64_t kOutputs = 128;

struct Cholesky {
  /// The input channels by rising diagonal, so that the most important are rounded first.
  std::vector<int64_t> order;
  /// R for that order, with each row divided by its diagonal element.
  std::vector<float> upper;
};

/// Takes the upper triangle of -H to R, in place. No pivot of H is below `least`.
void factorize(Panel h, int64_t size, float least, ThreadPool& pool) {
  for (int64_t band = 0; band < size; band += kBand) {
    const int64_t end = std::min(size, band + kBand);
    const Panel above = h.from(0, band);
    add_product(h.from(band, band), above.transpose(), above, end - band, band, size - band, pool);
    for (int64_t k = band; k < end; ++k) {
      const Panel within = h.from(band, k);
      add_product(h.from(k, k), within.transpose(), within, 1, k - band, size - k, pool);
      float* row = h.row(k);
      row[k] = std::min(row[k], -least);
      const float scale = -1 / std::sqrt(-row[k]);
      for (int64_t j = k; j < size; ++j) row[j] *= scale;
    }
  }
}

Cholesky cholesky_of(const Hessian& hessian, ThreadPool& pool) {
  const int64_t size = hessian.size();
  const float* sums = hessian.sums.values<float>().data();
  const std::vector<float>& divisors = hessian.divisors;
  const auto at = [&](int64_t i, int64_t j) {
    const float sum = sums[std::min(i, j) * size + std::max(i, j)];
    return divisors.empty() ? sum : sum / (divisors[i] * divisors[j]);
  };

  Cholesky factor{std::vector<int64_t>(size), std::vector<float>(size * size)};
  std::vector<int64_t>& order = factor.order;
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return at(a, a) < at(b, b); });

  double mean = 0;
  for (int64_t i = 0; i < size; ++i) mean += at(i, i) / static_cast<double>(size);
  const Panel upper = {factor.upper.data(), size};
  pool.run(size, [&](int64_t i, int /*worker*/) {
    for (int64_t j = i; j < size; ++j) {
      upper.row(i)[j] =
          -static_cast<float>(at(order[i], order[j]) / mean + (i == j ? kDamping : 0));
    }
  });
  factorize(upper, size, kDamping, pool);
  for (int64_t i = 0; i < size; ++i) {
    const float inverse = 1 / upper.row(i)[i];
    for (int64_t j = i; j < size; ++j) upper.row(i)[j] *= inverse;
  }
  return factor;
}

/// Rounds the elements of `count` outputs in the factor's order. `round(channel, output, shift)`
/// rounds one as if `shift` were added to it, and returns its value less the rounded one.
template <typename Round>
void round_backwards(Cholesky& factor, int64_t count, ThreadPool& pool, const Round& round) {
  const int64_t size = std::ssize(factor.order);
  const Panel upper = {factor.upper.data(), size};
  // A channel's row collects its shifts, and then holds its errors.
  std::vector<float> storage(size * count);
  const Panel rows = {storage.data(), count};
  for (int64_t end = size; end > 0; end -= kBand) {
    const int64_t band = std::max<int64_t>(0, end - kBand);
    add_product(rows.from(band, 0), upper.from(band, end), rows.from(end, 0), end - band,
                size - end, count, pool);
    for (int64_t k = end - 1; k >= band; --k) {
      add_product(rows.from(k, 0), upper.from(k, k + 1), rows.from(k + 1, 0), 1, end - k - 1, count,
                  pool);
      float* row = rows.row(k);
      for (int64_t i = 0; i < count; ++i) row[i] = round(factor.order[k], i, row[i]);
    }
  }
}

}  // namespace

Tensor round_with_gptq(const Tensor& matrix, const std::vector<Encoding>& encodings, DType real,
                       const Hessian& hessian, ThreadPool& pool) {
  Cholesky factor = cholesky_of(hessian, pool);
  const int64_t outputs = matrix.shape()[0];
  const int64_t taps = matrix.shape()[2];
  const int64_t row_length = matrix.count() / outputs;
  const int64_t per_encoding = matrix.count() / std::ssize(encodings);
  Tensor codes(DType::uint8, matrix.shape());
  uint8_t* out = codes.mutable_values<uint8_t>().data();

  pool.run(ceil_div(outputs, kOutputs), [&](int64_t task, int /*worker*/) {
    const int64_t count = std::min(kOutputs, outputs - task * kOutputs);
    const int64_t first = task * kOutputs * row_length;
    std::vector<float> values(count * row_length);
    kernels::widen(matrix, first, count * row_length, values.data());
    for (int64_t tap = 0; tap < taps; ++tap) {
      round_backwards(factor, count, pool, [&](int64_t channel, int64_t output, float shift) {
        const int64_t index = output * row_length + channel * taps + tap;
        const Encoding& encoding = encodings[(first + index) / per_encoding];
        const Steps steps = steps_of(encoding, real);
        const float wanted = std::rint((values[index] + shift) / encoding.scale);
        const float step = std::min(steps.highest, std::max(steps.lowest, wanted));
        out[first + index] = static_cast<uint8_t>(static_cast<int32_t>(step) + encoding.zero_point);
        return values[index] - step * encoding.scale;
      });
    }
  });
  return codes;
}

}  // namespace russet::optimize
