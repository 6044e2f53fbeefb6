#pragma once

#include <cstdint>
#include <span>

#include "language/text.h"
#include "russet/evaluate.h"

namespace russet::tasks {

/// The distribution that sound logits give. It borrows them.
class NextToken {
 public:
  explicit NextToken(std::span<const float> logits);

  int32_t top_token() const { return top_token_; }
  /// The negative log-likelihood.
  double surprise(int32_t token) const { return log_total_ - logits_[token]; }
  /// The KL divergence of `other` from this, in nats.
  double divergence_of(const NextToken& other) const;

 private:
  std::span<const float> logits_;
  int32_t top_token_;
  /// Of the exponentials: relative to the largest, and as a logarithm.
  double total_;
  double log_total_;
};

/// Gathers the surprises of a text's tokens.
class Perplexity {
 public:
  void add(double surprise);

  int64_t count() const { return count_; }
  double value() const;
  double standard_error() const;

 private:
  int64_t count_ = 0;
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

/// Fills in all of the report but its time. Throws if any logits are not sound.
EvaluateReport measure_perplexity(const language::Model& model, const language::Windows& windows,
                                  const ProgressCallback& callback);

}  // namespace russet::tasks
