#pragma once

// A row's errors e add e^T H e to the squared error of its output, where H is the Hessian. With H =
// R^T R and R upper triangular, that is the sum over k of (R e)[k]^2, whose term k depends on e[k]
// and the errors after it. So going backwards, each element is rounded to the code that best
// cancels the errors made so far. This is GPTQ (Frantar et al., 2022), without its inverse.

#include <algorithm>
#include <vector>

#include "optimize/rounding/hessians.h"
#include "optimize/rounding/panel.h"

namespace russet::optimize {

/// What is added to a Hessian's diagonal, so that what few samples miss still counts.
struct Damping {
  /// As a share of the diagonal's mean. It must be positive.
  double shared;
  /// As a share of each element itself.
  double own = 0;
};

/// The factor of a damped Hessian. It works on tiles of a weight, which are [channels in its order,
/// some outputs].
class Cholesky {
 public:
  Cholesky() = default;
  Cholesky(const Hessian& hessian, Damping damping, ThreadPool& pool);

  /// The input channels by rising diagonal, so that the most important are rounded first.
  const std::vector<int64_t>& order() const { return order_; }
  /// R[k, k] squared: the cost of an error in a channel, once those before have made up for it.
  double pivot(int64_t k) const { return pivots_[k]; }

  /// Turns a tile of gradients g into the shifts with which rounding aims at w + H^-1 g, not at w.
  void shifts_for(Panel tile, int64_t count, ThreadPool& pool) const;

  /// `round(k, output, shift)` rounds an element as if `shift` were added to it, and returns its
  /// value less the rounded one. The tile starts as the first shifts, and ends as those errors.
  template <typename Round>
  void round_backwards(Panel tile, int64_t count, ThreadPool& pool, const Round& round) const {
    const int64_t size = std::ssize(order_);
    for (int64_t end = size; end > 0; end -= kBand) {
      const int64_t band = std::max<int64_t>(0, end - kBand);
      add_product(tile.from(band, 0), upper().from(band, end), tile.from(end, 0), end - band,
                  size - end, count, pool);
      for (int64_t k = end - 1; k >= band; --k) {
        add_product(tile.from(k, 0), upper().from(k, k + 1), tile.from(k + 1, 0), 1, end - k - 1,
                    count, pool);
        float* row = tile.row(k);
        for (int64_t i = 0; i < count; ++i) row[i] = round(k, i, row[i]);
      }
    }
  }

  /// How many channels share one large product.
  static constexpr int64_t kBand = 48;
  /// How many outputs a tile should have.
  static constexpr int64_t kOutputs = 128;

 private:
  Panel upper() const { return {const_cast<float*>(upper_.data()), std::ssize(order_)}; }

  std::vector<int64_t> order_;
  /// R, with each row divided by its diagonal element.
  std::vector<float> upper_;
  std::vector<double> pivots_;
};

}  // namespace russet::optimize
