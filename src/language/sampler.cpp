#include "language/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "cpu/kernels/extremes.h"

namespace russet::language {
namespace {

/// All the tokens that are e^40 times less likely than the best are together below one draw in
/// 10^11.
constexpr double kLowestExponent = -40;

}  // namespace

bool are_sound(std::span<const float> logits) {
  const kernels::Extremes found = kernels::find_extremes(logits.data(), std::ssize(logits));
  return !found.has_nan && found.min <= found.max &&
         (!found.has_infinity || std::find(logits.begin(), logits.end(), INFINITY) == logits.end());
}

int32_t top_token(std::span<const float> logits) {
  const float largest = kernels::find_extremes(logits.data(), std::ssize(logits)).max;
  return static_cast<int32_t>(std::find(logits.begin(), logits.end(), largest) - logits.begin());
}

Sampler::Sampler(const GenerateOptions& options)
    : temperature_(options.temperature.value_or(options.top_k > 0 || options.top_p < 1 ? 1 : 0)),
      top_k_(options.top_k),
      top_p_(options.top_p),
      random_(options.seed) {
  require_argument(temperature_ >= 0 && std::isfinite(temperature_),
                   "the temperature must be 0 or more, not {}", temperature_);
  require_argument(options.top_k >= 0, "top-k must be 0 or more, not {}", options.top_k);
  require_argument(top_p_ > 0 && top_p_ <= 1, "top-p must be above 0 and at most 1, not {}",
                   top_p_);
}

int32_t Sampler::choose(std::span<const float> logits) {
  const int32_t best = top_token(logits);
  if (temperature_ == 0) return best;

  candidates_.clear();
  candidates_.reserve(logits.size());
  for (size_t i = 0; i < logits.size(); ++i) {
    const double exponent = (static_cast<double>(logits[i]) - logits[best]) / temperature_;
    if (exponent > kLowestExponent) {
      candidates_.push_back({std::exp(exponent), static_cast<int32_t>(i)});
    }
  }
  const auto is_likelier = [](const Candidate& a, const Candidate& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
  };
  if (top_k_ > 0 && top_k_ < candidates_.size()) {
    std::partial_sort(candidates_.begin(), candidates_.begin() + static_cast<ptrdiff_t>(top_k_),
                      candidates_.end(), is_likelier);
    candidates_.resize(top_k_);
  }
  double total = 0;
  for (const Candidate& candidate : candidates_) total += candidate.weight;

  if (top_p_ < 1) {
    // Those below this weight together fall short of what is left out, so they need no sorting.
    const double least = (1 - top_p_) * total / static_cast<double>(candidates_.size());
    std::erase_if(candidates_,
                  [&](const Candidate& each) { return each.weight < least && each.token != best; });
    std::sort(candidates_.begin(), candidates_.end(), is_likelier);
    double kept = 0;
    size_t count = 0;
    while (count < candidates_.size() && kept < top_p_ * total) kept += candidates_[count++].weight;
    candidates_.resize(count);
    total = kept;
  }

  double draw = static_cast<double>(random_() >> 11U) * 0x1p-53 * total;
  for (const Candidate& candidate : candidates_) {
    draw -= candidate.weight;
    if (draw < 0) return candidate.token;
  }
  return best;
}

}  // namespace russet::language
