#include "optimize/rounding/error_feedback.h"

#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"

namespace russet::optimize {
namespace {

/// A few channels of a transformer can carry nearly all of the diagonal, so its mean is not
/// typical.
Damping damping_for(const Hessian& hessian, double share) {
  constexpr double kLeastMedian = 1e-4;
  const int64_t size = hessian.size();
  std::vector<double> diagonal(size);
  for (int64_t i = 0; i < size; ++i) diagonal[i] = hessian.sums.values<float>()[i * (size + 1)];
  const double mean = std::reduce(diagonal.begin(), diagonal.end()) / static_cast<double>(size);
  std::nth_element(diagonal.begin(), diagonal.begin() + size / 2, diagonal.end());
  const double median = mean > 0 ? std::max(diagonal[size / 2] / mean, kLeastMedian) : 1;
  return {.shared = share * median / 2, .own = share / 2};
}

}  // namespace

ErrorFeedback::ErrorFeedback(Tensor matrix, const Objective* objective, ThreadPool& pool)
    : matrix_(std::move(matrix)), pool_(pool), rows_per_group_(rows()), importance_(columns(), 1) {
  if (objective == nullptr) return;
  const int64_t groups = std::ssize(objective->hessians);
  rows_per_group_ = rows() / groups;
  factors_.resize(groups);
  pool.run(groups, [&](int64_t group, int /*worker*/) {
    const Hessian& hessian = objective->hessians[group];
    factors_[group] = Cholesky(hessian, damping_for(hessian, objective->damping), pool);
  });

  double greatest = 0;
  for (const Cholesky& factor : factors_) {
    for (int64_t k = 0; k < columns(); ++k) greatest = std::max(greatest, factor.pivot(k));
  }
  constexpr double kLeastImportance = 1e-12;
  importance_.resize(groups * columns());
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t k = 0; k < columns(); ++k) {
      importance_[group * columns() + factors_[group].order()[k]] =
          static_cast<float>(std::max(factors_[group].pivot(k) / greatest, kLeastImportance));
    }
  }
  if (objective->drift) aim_at(*objective->drift);
}

void ErrorFeedback::aim_at(const Tensor& drift) {
  shifts_.resize(matrix_.count());
  const int64_t width = columns();
  for_each_range([&](int64_t first, int64_t count) {
    const Cholesky& factor = factors_[first / rows_per_group_];
    const float* from = drift.values<float>().data() + first * width;
    const Panel tile = {shifts_.data() + first * width, count};
    for (int64_t k = 0; k < width; ++k) {
      for (int64_t i = 0; i < count; ++i) tile.row(k)[i] = from[i * width + factor.order()[k]];
    }
    factor.shifts_for(tile, count, pool_);
  });
}

void ErrorFeedback::for_each_range(FunctionRef<void(int64_t, int64_t)> visit) const {
  // An even number, so that two threads finish together. It must not depend on their count.
  const int64_t pairs = ceil_div(rows_per_group_, 2 * Cholesky::kOutputs);
  const int64_t size = round_up(ceil_div(rows_per_group_, 2 * pairs), int64_t{16});
  const int64_t per_group = ceil_div(rows_per_group_, size);
  pool_.run(rows() / rows_per_group_ * per_group, [&](int64_t task, int /*worker*/) {
    const int64_t offset = task % per_group * size;
    visit(task / per_group * rows_per_group_ + offset, std::min(size, rows_per_group_ - offset));
  });
}

void ErrorFeedback::for_each_tile(FunctionRef<void(const Tile&)> visit) const {
  for_each_range([&](int64_t first, int64_t count) {
    const int64_t size = count * columns();
    std::vector<float> values(size);
    kernels::widen(matrix_, first * columns(), size, values.data());
    std::vector<float> shifts(factors_.empty() ? 0 : size);
    if (!shifts_.empty()) std::copy_n(shifts_.data() + first * columns(), size, shifts.data());
    const Cholesky* factor = factors_.empty() ? nullptr : &factors_[first / rows_per_group_];
    visit({first, count, factor, values.data(), {shifts.data(), count}});
  });
}

}  // namespace russet::optimize
