#include "analysis/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "russet/internal/text.h"

namespace russet::analysis {
namespace {

/// A figure is good from `good` up, and broken below `broken`.
struct Scale {
  double good;
  double broken;

  Verdict of(double figure) const {
    if (figure >= good) return Verdict::good;
    return figure >= broken ? Verdict::doubtful : Verdict::broken;
  }
};

constexpr Scale kMedianSnr{20, 10};
constexpr Scale kWorstSnr{6, -INFINITY};
constexpr Scale kVariationSnr{6, 1};
constexpr Scale kAgreement{0.8, 0.5};
/// Negated. A divergence of 0.7 about doubles the perplexity.
constexpr Scale kDivergence{-0.15, -0.7};
/// An output this close is sound, however little the samples change it.
constexpr double kRoundingSnr = 40;

Judgement judge_output(const OutputAccuracy& output) {
  const std::string name = qualified(output.function, output.name);
  if (output.agreement) {
    return {kAgreement.of(*output.agreement),
            fmt::format("'{}' is the same for {:.0f}% of samples", name, *output.agreement * 100)};
  }
  if (!output.snr) return {Verdict::doubtful, fmt::format("'{}' has changed its shape", name)};
  if (*output.snr == INFINITY) return {Verdict::good, fmt::format("'{}' is identical", name)};
  if (*output.snr == -INFINITY) {
    return {Verdict::broken, fmt::format("'{}' is not finite, or not zero, where it was", name)};
  }
  const double median = output.median_snr.value();
  const double worst = output.worst_snr.value();
  Judgement judgement{std::max(kMedianSnr.of(median), kWorstSnr.of(worst)),
                      fmt::format("'{}' has an SNR of {:.1f} dB for the median sample and {:.1f} "
                                  "for the worst",
                                  name, median, worst)};
  // A large part that every sample shares can hide the loss of all the rest.
  if (output.variation_snr && median < kRoundingSnr &&
      kVariationSnr.of(*output.variation_snr) > judgement.verdict) {
    return {kVariationSnr.of(*output.variation_snr),
            fmt::format("what differs between samples in '{}' has an SNR of only {:.1f} dB", name,
                        *output.variation_snr)};
  }
  return judgement;
}

}  // namespace

Judgement judge(std::span<const OutputAccuracy> outputs) {
  if (outputs.empty()) return {};
  const auto badness = [](const OutputAccuracy& output) {
    return std::pair(judge_output(output).verdict, -output.median_snr.value_or(INFINITY));
  };
  return judge_output(*std::ranges::max_element(outputs, {}, badness));
}

Judgement judge_text(double kl_mean) {
  return {kDivergence.of(-kl_mean), fmt::format("the mean KL divergence is {:.3f}", kl_mean)};
}

std::optional<double> lowest_snr(std::span<const OutputAccuracy> outputs,
                                 std::optional<double> OutputAccuracy::*kind) {
  std::optional<double> lowest;
  for (const OutputAccuracy& output : outputs) {
    if (output.agreement) continue;
    lowest = std::min(lowest.value_or(INFINITY), (output.*kind).value_or(-INFINITY));
  }
  return lowest;
}

std::optional<double> lowest_snr(std::span<const OutputAccuracy> outputs) {
  return std::min(lowest_snr(outputs, &OutputAccuracy::snr),
                  lowest_snr(outputs, &OutputAccuracy::median_snr));
}

}  // namespace russet::analysis
