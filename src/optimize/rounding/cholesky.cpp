#include "optimize/rounding/cholesky.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace russet::optimize {
namespace {

/// Takes the upper triangle of -H to R, in place. No pivot of H is below `least`.
void factorize(Panel h, int64_t size, float least, ThreadPool& pool) {
  for (int64_t band = 0; band < size; band += Cholesky::kBand) {
    const int64_t end = std::min(size, band + Cholesky::kBand);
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

}  // namespace

Cholesky::Cholesky(const Hessian& hessian, Damping damping, ThreadPool& pool)
    : order_(hessian.size()), upper_(hessian.size() * hessian.size()), pivots_(hessian.size()) {
  const int64_t size = hessian.size();
  const float* sums = hessian.sums.values<float>().data();
  const std::vector<float>& divisors = hessian.divisors;
  const auto at = [&](int64_t i, int64_t j) {
    const float sum = sums[std::min(i, j) * size + std::max(i, j)];
    return divisors.empty() ? sum : sum / (divisors[i] * divisors[j]);
  };
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int64_t a, int64_t b) { return at(a, a) < at(b, b); });

  double mean = 0;
  for (int64_t i = 0; i < size; ++i) mean += at(i, i) / static_cast<double>(size);
  mean = std::max<double>(mean, std::numeric_limits<float>::min());
  pool.run(size, [&](int64_t i, int /*worker*/) {
    for (int64_t j = i; j < size; ++j) {
      const double share = at(order_[i], order_[j]) / mean;
      upper().row(i)[j] =
          -static_cast<float>(share + (i == j ? damping.shared + damping.own * share : 0));
    }
  });
  factorize(upper(), size, static_cast<float>(damping.shared), pool);
  for (int64_t i = 0; i < size; ++i) {
    float* row = upper().row(i);
    pivots_[i] = mean * row[i] * row[i];
    const float inverse = 1 / row[i];
    for (int64_t j = i; j < size; ++j) row[j] *= inverse;
  }
}

void Cholesky::shifts_for(Panel tile, int64_t count, ThreadPool& pool) const {
  const int64_t size = std::ssize(order_);
  const auto scale = [&](int64_t k, double factor) {
    for (int64_t i = 0; i < count; ++i)
      tile.row(k)[i] = static_cast<float>(tile.row(k)[i] * factor);
  };
  // Forward substitution. Rows that are solved are negated, since products can only be added.
  for (int64_t band = 0; band < size; band += kBand) {
    const int64_t end = std::min(size, band + kBand);
    add_product(tile.from(band, 0), upper().from(0, band).transpose(), tile, end - band, band,
                count, pool);
    for (int64_t k = band; k < end; ++k) {
      add_product(tile.from(k, 0), upper().from(band, k).transpose(), tile.from(band, 0), 1,
                  k - band, count, pool);
      scale(k, -1);
    }
  }
  for (int64_t k = 0; k < size; ++k) scale(k, -1 / pivots_[k]);
}

}  // namespace russet::optimize
