#include "tasks/likelihood.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "cpu/kernels/statistics.h"
#include "language/generator.h"
#include "tasks/steady_progress.h"

namespace russet::tasks {

NextToken::NextToken(std::span<const float> logits)
    : logits_(logits),
      top_token_(language::top_token(logits)),
      total_(kernels::sum_exponentials(logits.data(), logits[top_token_], std::ssize(logits))),
      log_total_(logits[top_token_] + std::log(total_)) {}

double NextToken::divergence_of(const NextToken& other) const {
  const double gaps = kernels::sum_weighted_gaps(logits_.data(), logits_[top_token_],
                                                 other.logits_.data(), std::ssize(logits_));
  return std::max(0.0, gaps / total_ - (log_total_ - other.log_total_));
}

void Perplexity::add(double surprise) {
  ++count_;
  sum_ += surprise;
  sum_of_squares_ += surprise * surprise;
}

double Perplexity::value() const { return std::exp(sum_ / static_cast<double>(count_)); }

double Perplexity::standard_error() const {
  if (count_ < 2 || std::isinf(value())) return INFINITY;
  const auto n = static_cast<double>(count_);
  const double variance = std::max(0.0, sum_of_squares_ - sum_ * sum_ / n) / (n - 1);
  return value() * std::sqrt(variance / n);
}

EvaluateReport measure_perplexity(const language::Model& model, const language::Windows& windows,
                                  const ProgressCallback& callback) {
  SteadyProgress progress(callback, "evaluating", windows.count());
  language::Sequence sequence(model);
  Perplexity perplexity;
  for (int64_t index = 0; index < windows.count(); ++index) {
    progress.report(index);
    const std::span<const int32_t> window = windows[index];
    sequence.reset();
    sequence.append(window.first(window.size() - 1), std::ssize(window) - 1);
    for (size_t i = 1; i < window.size(); ++i) {
      const std::span<const float> logits = sequence.next_logits(progress.context());
      if (!language::are_sound(logits)) {
        language::refuse_logits(model, fmt::format("at token {} of {}", i, windows.name(index)));
      }
      perplexity.add(NextToken(logits).surprise(window[i]));
    }
  }
  progress.report(windows.count());
  return {perplexity.value(), perplexity.standard_error(), perplexity.count(), windows.count(),
          windows.size(),     model.vocabulary()};
}

}  // namespace russet::tasks
