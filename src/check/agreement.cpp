#include "check/agreement.h"

#include <algorithm>
#include <cmath>

#include "analysis/bad_values.h"
#include "base/fail.h"

// Results are compared at Precision::fp32, where a mathematically equivalent rewrite changes almost
// nothing. The runs at Precision::strict show which results were valid before the repair.

namespace russet::rules {
namespace {

using analysis::Fault;

/// Relative to an output's largest magnitude. It allows for the two rewrites that round a new
/// constant to fp16.
constexpr double kTolerance = 0.005;

struct SampleResult : analysis::BadValueSearch::Outcome {
  /// Set if the sample could not be run.
  std::string error;
};

std::vector<SampleResult> run_all(const ir::Model& model, Precision precision,
                                  std::span<const Sample> samples, runtime::SessionOptions options,
                                  const ProgressCallback& progress) {
  options.precision = precision;
  analysis::BadValueSearch search(model, options);
  std::vector<SampleResult> results;
  for (const Sample& sample : samples) {
    try {
      results.push_back(
          {search.run(sample, progress, {"comparing", std::ssize(results), std::ssize(samples)})});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled || error.code() == ErrorCode::system) throw;
      results.emplace_back().error = error.message();
    }
  }
  return results;
}

/// Empty for a class label.
std::optional<Tensor> numbers_of(const Feature& feature) {
  if (const auto* array = std::get_if<Tensor>(&feature)) return *array;
  if (const auto* image = std::get_if<Image>(&feature)) return image->pixels.as(DType::fp32);
  if (const auto* number = std::get_if<double>(&feature)) return Tensor::of({}, {*number});
  const auto* scores = std::get_if<Scores>(&feature);
  if (scores == nullptr) return std::nullopt;
  return Tensor::of<double>({std::ssize(scores->values)}, scores->values);
}

/// `strict_before` is what the original gave at Precision::strict. Labels are not compared, since
/// they follow from the scores.
bool agrees(const Feature& before, const Feature& strict_before, const Feature& after) {
  const std::optional<Tensor> reference = numbers_of(before);
  if (!reference) return true;
  const Tensor wide[] = {reference->as(DType::fp64), numbers_of(strict_before)->as(DType::fp64),
                         numbers_of(after)->as(DType::fp64)};
  if (wide[2].shape() != wide[0].shape()) return false;
  const auto expected = wide[0].values<double>();
  const auto strict = wide[wide[1].shape() == wide[0].shape() ? 1 : 0].values<double>();
  const auto actual = wide[2].values<double>();
  double peak = 0;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected[i]) || !std::isfinite(strict[i])) continue;
    if (!std::isfinite(actual[i])) return false;
    peak = std::max(peak, std::abs(expected[i]));
    worst = std::max(worst, std::abs(actual[i] - expected[i]));
  }
  return worst <= (is_float(reference->dtype()) ? peak * kTolerance : 0);
}

[[noreturn]] void refuse(const Sample& sample, const std::string& what) {
  fail(ErrorCode::unsupported, "nothing was written, since on {} the repaired model {}",
       sample.name, what);
}

}  // namespace

Agreement require_agreement(const ir::Model& original, const ir::Model& repaired,
                            std::span<const Sample> samples, const runtime::SessionOptions& options,
                            const ProgressCallback& progress) {
  const auto strict_before = run_all(original, Precision::strict, samples, options, progress);
  const auto before = run_all(original, Precision::fp32, samples, options, progress);
  const auto strict_after = run_all(repaired, Precision::strict, samples, options, progress);
  const auto after = run_all(repaired, Precision::fp32, samples, options, progress);

  Agreement agreement;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (before[i].outputs.empty() || strict_before[i].outputs.empty() ||
        before[i].first_fault == Fault::Kind::wrapped) {
      agreement.skipped_because = before[i].error.empty()
                                      ? "the original is not sound on the samples"
                                      : "the original cannot be run: " + before[i].error;
      continue;
    }
    if (after[i].outputs.empty()) refuse(samples[i], "fails. " + after[i].error);
    if (!strict_before[i].first_fault && strict_after[i].first_fault) {
      refuse(samples[i], "makes a bad value");
    }
    for (const auto& [function, outputs] : before[i].outputs) {
      for (const auto& [name, expected] : outputs) {
        if (!agrees(expected, strict_before[i].outputs.at(function).at(name),
                    after[i].outputs.at(function).at(name))) {
          refuse(samples[i], fmt::format("gives another '{}'", name));
        }
      }
    }
    ++agreement.samples;
  }
  return agreement;
}

}  // namespace russet::rules
