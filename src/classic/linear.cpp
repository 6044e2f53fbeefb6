#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "classic/models.h"

namespace russet::classic {
namespace {

/// The logarithm of a link, which stays finite where the link itself rounds to 0.
double log_of_link(ir::Link link, double x) {
  if (link == ir::Link::logistic) return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
  constexpr double kFarTail = -35;
  if (x > kFarTail) return std::log(std::erfc(-x / std::numbers::sqrt2) / 2);
  return -x * x / 2 - std::log(-x * std::sqrt(2 * std::numbers::pi));
}

}  // namespace

Batch run(const ir::LinearModel& model, const Job& job) {
  const int64_t outputs = model.weights.shape()[0];
  const int64_t width = model.weights.shape()[1];
  const Matrix x = job.all_numbers(width, true);
  job.refuse_missing(x);
  Matrix sums(job.rows, outputs);
  job.for_each_row(model.weights.count(), [&](int64_t row) {
    const std::span<const double> features = x.row(row);
    for (int64_t i = 0; i < outputs; ++i) {
      const double* weights = model.weights.values<double>().data() + i * width;
      sums.mutable_row(row)[i] =
          std::inner_product(features.begin(), features.end(), weights, 0.0) + model.offsets[i];
    }
  });
  const bool is_one_against_rest =
      model.classes && std::cmp_equal(ir::count_of(*model.classes), outputs);
  if (!is_one_against_rest) return job.give(model.classes, sums, model.link);

  // Each class's score is its share of the total.
  Matrix scores(job.rows, outputs);
  job.for_each_row(outputs, [&](int64_t row) {
    const double largest = log_of_link(model.link, std::ranges::max(sums.row(row)));
    const std::span<double> shares = scores.mutable_row(row);
    std::ranges::transform(sums.row(row), shares.begin(), [&](double sum) {
      return std::exp(log_of_link(model.link, sum) - largest);
    });
    const double total = std::reduce(shares.begin(), shares.end());
    for (double& share : shares) share /= total;
  });
  return job.give(*model.classes, sums, scores);
}

}  // namespace russet::classic
