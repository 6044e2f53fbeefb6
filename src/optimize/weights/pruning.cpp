#include "optimize/weights/pruning.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "cpu/coding/conversion.h"

namespace russet::optimize {
namespace {

/// A matrix cut into bundles of `length` elements that lie `step` apart.
struct Bundles {
  std::span<float> values;
  int64_t length;
  int64_t step;

  /// Calls `visit` with the first element of each.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (int64_t start = 0; start < std::ssize(values); start += length * step) {
      for (int64_t i = 0; i < step; ++i) visit(values.data() + start + i);
    }
  }

  float norm(const float* first) const {
    if (length == 1) return std::abs(*first);
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += double{first[i * step]} * first[i * step];
    return static_cast<float>(std::sqrt(sum / static_cast<double>(length)));
  }
};

void prune_least(const Bundles& bundles, double fraction) {
  const int64_t count = std::ssize(bundles.values) / bundles.length;
  const int64_t doomed = std::llround(fraction * static_cast<double>(count));
  if (doomed == 0) return;
  std::vector<float> norms;
  norms.reserve(count);
  bundles.for_each([&](const float* first) { norms.push_back(bundles.norm(first)); });
  std::nth_element(norms.begin(), norms.begin() + doomed - 1, norms.end());
  const float limit = norms[doomed - 1];
  int64_t ties = std::count(norms.begin(), norms.begin() + doomed, limit);
  bundles.for_each([&](float* first) {
    const float norm = bundles.norm(first);
    if (norm > limit || (norm == limit && ties-- <= 0)) return;
    for (int64_t i = 0; i < bundles.length; ++i) first[i * bundles.step] = 0;
  });
}

void prune_within(const Bundles& bundles, int64_t n) {
  std::vector<std::pair<float, int64_t>> order(bundles.length);
  bundles.for_each([&](float* first) {
    for (int64_t i = 0; i < bundles.length; ++i) order[i] = {std::abs(first[i * bundles.step]), i};
    std::sort(order.begin(), order.end());
    for (int64_t i = 0; i < n; ++i) first[order[i].second * bundles.step] = 0;
  });
}

}  // namespace

PruningPattern pattern_of(const Pruning& pruning) {
  const bool is_n_of_m = pruning.m != 0;
  const bool along_input =
      pruning.axis == ChannelAxis::automatic ? is_n_of_m : pruning.axis == ChannelAxis::input;
  return {along_input ? 1 : 0, is_n_of_m ? pruning.m : pruning.block};
}

Tensor prune(const Tensor& matrix, const Pruning& pruning, ThreadPool& pool) {
  Tensor pruned = cpu::converted(matrix, DType::fp32, pool);
  const PruningPattern pattern = pattern_of(pruning);
  const Bundles bundles = {pruned.mutable_values<float>(), pattern.length,
                           matrix.shape().strides()[pattern.axis]};
  if (pruning.fraction) {
    prune_least(bundles, *pruning.fraction);
  } else {
    prune_within(bundles, pruning.n);
  }
  if (pruning.below > 0) {
    for (float& value : bundles.values) value = std::abs(value) <= pruning.below ? 0 : value;
  }
  return pruned;
}

Tensor prune_by_effect(const Tensor& matrix, const Pruning& pruning,
                       std::span<const Hessian> hessians, ThreadPool& pool) {
  Tensor kept = prune(matrix, {.fraction = 0, .below = pruning.below}, pool);
  const std::span<float> values = kept.mutable_values<float>();
  const int64_t columns = hessians[0].size();
  const int64_t per_group = matrix.count() / std::ssize(hessians);
  Tensor effects(DType::fp32, matrix.shape());
  const std::span<float> out = effects.mutable_values<float>();
  for (int64_t i = 0; i < matrix.count(); ++i) {
    // An input that the samples left at zero may not always be, so what reads it is not yet zero.
    const float power = hessians[i / per_group].sums.values<float>()[i % columns * (columns + 1)];
    out[i] = values[i] * std::sqrt(std::max(power, std::numeric_limits<float>::min()));
  }
  Pruning by_size = pruning;
  by_size.below = 0;
  const Tensor survivors = prune(effects, by_size, pool);
  std::ranges::transform(values, survivors.values<float>(), values.begin(),
                         [](float value, float effect) { return effect != 0 ? value : 0; });
  return kept;
}

}  // namespace russet::optimize
