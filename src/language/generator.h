#pragma once

#include <optional>
#include <span>
#include <vector>

#include "language/sampler.h"
#include "language/sequence.h"

namespace russet::language {

/// Continues a prompt, a token at a time.
class Generator {
 public:
  /// `model` must outlive the generator. Throws if the prompt is empty or too long.
  Generator(const Model& model, std::span<const int32_t> prompt, std::vector<int32_t> end_tokens,
            const GenerateOptions& options);

  /// Must not be called once it has stopped or thrown.
  int32_t next(const runtime::RunContext& context);

  /// Set once there is no next token.
  std::optional<Stop> stop() const { return stop_; }
  int64_t count() const { return count_; }

 private:
  const Model& model_;
  std::vector<int32_t> end_tokens_;
  int64_t max_tokens_;
  Sampler sampler_;
  Sequence sequence_;
  int64_t count_ = 0;
  std::optional<Stop> stop_;
};

/// Throws the error for logits that are not sound. `where` is such as "after 5 tokens".
[[noreturn]] void refuse_logits(const Model& model, std::string_view where);

}  // namespace russet::language
