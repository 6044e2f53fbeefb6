#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/heartbeat.h"
#include "russet/internal/text.h"
#include "tasks/agreement.h"
#include "tasks/figures.h"

namespace russet::tasks {
namespace {

using Direction = std::vector<float>;

/// Neighbours are sought among the first samples, up to these many and these many numbers.
constexpr size_t kSamplesToSearch = 1000;
constexpr size_t kNumbersToSearch = size_t{1} << 22U;
constexpr size_t kMostNeighbours = 10;

Direction direction_of(const std::vector<double>& values) {
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  Direction direction(values.size());
  std::ranges::transform(values, direction.begin(),
                         [&](double x) { return static_cast<float>(x / length); });
  return direction;
}

/// 0 if the sizes differ.
double cosine_between(const Direction& a, const Direction& b) {
  if (a.size() != b.size()) return 0;
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return x * y; });
}

std::vector<int64_t> neighbours_of(const std::vector<Direction>& all, size_t own, size_t count) {
  std::vector<double> cosines(all.size());
  for (size_t i = 0; i < all.size(); ++i)
    cosines[i] = i == own ? -2 : cosine_between(all[own], all[i]);
  return best_of(cosines, count);
}

class EmbeddingAgreement : public Agreement {
 public:
  Harm add(const Prediction& a, const Prediction& b) override {
    Direction first = direction_of(a.values);
    Direction second = b.flaw == Prediction::Flaw::none ? direction_of(b.values) : Direction();
    const double cosine = first == second ? 1 : std::min(cosine_between(first, second), 1.0);
    sum_ += cosine;
    ++count_;
    least_ = std::min(least_, cosine);
    if (a_.size() < kSamplesToSearch && a_.size() * first.size() < kNumbersToSearch) {
      a_.push_back(std::move(first));
      b_.push_back(std::move(second));
    }
    return {1 - cosine, fmt::format("a cosine of {:.5f}", cosine)};
  }

  void finish(TaskComparison& result) const override {
    const double mean = sum_ / count_;
    result.figures = {make_figure("cosine", "Mean cosine", mean, Unit::plain),
                      make_figure("worst_cosine", "Worst cosine", least_, Unit::plain)};
    result.agreement = std::max(mean, 0.0);
    result.summary = fmt::format("the mean cosine is {:.5f}", mean);
    if (a_.size() < 3) return;
    const size_t count = std::clamp<size_t>(a_.size() / 4, 1, kMostNeighbours);
    int64_t kept = 0;
    for (size_t i = 0; i < a_.size(); ++i) {
      Heartbeat::beat();
      if (b_[i].empty()) continue;
      const std::vector<int64_t> wanted = neighbours_of(a_, i, count);
      for (const int64_t found : neighbours_of(b_, i, count))
        kept += std::ranges::count(wanted, found);
    }
    const double recall = static_cast<double>(kept) / static_cast<double>(count * a_.size());
    result.figures.push_back(make_figure(
        "neighbour_recall", fmt::format("Recall of the {} nearest", count), recall, Unit::share));
    result.agreement = std::min(*result.agreement, recall);
    result.summary += fmt::format(", and {} of nearest neighbours stay", format_share(recall));
  }

 private:
  double sum_ = 0;
  double count_ = 0;
  double least_ = 1;
  std::vector<Direction> a_;
  std::vector<Direction> b_;
};

}  // namespace

std::unique_ptr<Agreement> make_embedding_agreement() {
  return std::make_unique<EmbeddingAgreement>();
}

}  // namespace russet::tasks
