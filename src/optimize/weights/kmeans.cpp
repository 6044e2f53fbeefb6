// In one dimension clusters are intervals, so dynamic programming finds the best ones: the best k
// clusters of the first i bins are the best k - 1 of the first j, and the rest as one. That j falls
// neither as i grows nor as k does, which leaves few to try.

#include "optimize/weights/kmeans.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace russet::optimize {
namespace {

/// The bits of a float's mantissa that fp16 lacks.
constexpr int kDroppedBits = 13;

/// Of all the bins before a position.
struct Totals {
  double count = 0;
  double sum = 0;
};

/// The least squared error is the greatest score: the sum over the clusters of sum^2 / count.
class Partitioner {
 public:
  explicit Partitioner(const std::vector<Totals>& totals)
      : totals_(totals), scores_(totals.size()), fewer_(totals.size()) {}

  /// Where each cluster starts, and then the number of bins.
  std::vector<int> best_starts(int clusters) {
    const int bins = static_cast<int>(totals_.size()) - 1;
    for (int end = 1; end <= bins; ++end) scores_[end] = score(0, end);
    last_starts_.assign(1, std::vector<int>(bins + 1));
    for (int k = 2; k <= clusters; ++k) {
      std::swap(scores_, fewer_);
      last_starts_.emplace_back(bins + 1);
      solve(k == clusters ? bins : k, bins, k - 1, bins - 1);
    }
    std::vector<int> starts(clusters + 1, bins);
    for (int k = clusters - 1; k >= 0; --k) starts[k] = last_starts_[k][starts[k + 1]];
    return starts;
  }

 private:
  double score(int start, int end) const {
    const double sum = totals_[end].sum - totals_[start].sum;
    return sum * sum / (totals_[end].count - totals_[start].count);
  }

  /// For the ends from `first` to `last`, whose last clusters start from `low` to `high`.
  void solve(int first, int last, int low, int high) {
    if (first > last) return;
    const int end = (first + last) / 2;
    const int latest = std::min(high, end - 1);
    int best = std::clamp(last_starts_[last_starts_.size() - 2][end], low, latest);
    double best_score = -1;
    for (int start = best; start <= latest; ++start) {
      const double total = fewer_[start] + score(start, end);
      best = total > best_score ? start : best;
      best_score = std::max(best_score, total);
    }
    scores_[end] = best_score;
    last_starts_.back()[end] = best;
    solve(first, end - 1, low, best);
    solve(end + 1, last, best, high);
  }

  const std::vector<Totals>& totals_;
  /// By the number of bins: with this many clusters, and with one fewer.
  std::vector<double> scores_;
  std::vector<double> fewer_;
  /// By the number of clusters less one, then the number of bins.
  std::vector<std::vector<int>> last_starts_;
};

/// Keys ascend with the values.
uint32_t key_of(float value) {
  const auto bits = std::bit_cast<uint32_t>(value + 0.0F);  // Makes -0 into 0.
  return (value < 0 ? ~bits : bits | 0x80000000U) >> kDroppedBits;
}

}  // namespace

void ValueCounts::add(std::span<const float> values) {
  for (const float value : values) add(value, 1);
}

void ValueCounts::add(float value, double weight) {
  if (positions_.empty()) positions_.resize(size_t{1} << (32 - kDroppedBits));
  const uint32_t key = key_of(value);
  if (positions_[key] == 0) {
    bins_.push_back({key});
    positions_[key] = bins_.size();
  }
  Bin& bin = bins_[positions_[key] - 1];
  bin.count += weight;
  bin.sum += weight * value;
}

std::vector<double> ValueCounts::take_kmeans(int clusters) {
  if (bins_.empty()) return {};
  std::sort(bins_.begin(), bins_.end(), [](const Bin& a, const Bin& b) { return a.key < b.key; });
  std::vector<Totals> totals(1);
  for (const Bin& bin : bins_) {
    totals.push_back({totals.back().count + bin.count, totals.back().sum + bin.sum});
    positions_[bin.key] = 0;
  }
  clusters = std::min(clusters, static_cast<int>(bins_.size()));
  const std::vector<int> starts = Partitioner(totals).best_starts(clusters);

  std::vector<double> centres;
  for (int k = 0; k < clusters; ++k) {
    double sum = 0;
    for (int i = starts[k]; i < starts[k + 1]; ++i) sum += bins_[i].sum;
    centres.push_back(sum / (totals[starts[k + 1]].count - totals[starts[k]].count));
  }
  bins_.clear();
  return centres;
}

}  // namespace russet::optimize
