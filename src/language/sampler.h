#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "russet/generate.h"

namespace russet::language {

/// Whether the logits give a distribution: none is NaN or plus infinity, and one is finite.
bool are_sound(std::span<const float> logits);

/// The first of the largest of sound logits.
int32_t top_token(std::span<const float> logits);

/// Chooses tokens. One seed gives the same draws on every machine.
class Sampler {
 public:
  /// Throws for an option that is out of range.
  explicit Sampler(const GenerateOptions& options);

  /// The logits must be sound.
  int32_t choose(std::span<const float> logits);

 private:
  struct Candidate {
    double weight;
    int32_t token;
  };

  double temperature_;
  size_t top_k_;
  double top_p_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
};

}  // namespace russet::language
