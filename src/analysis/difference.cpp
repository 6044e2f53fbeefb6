#include "analysis/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace russet::analysis {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename Label>
bool both_hold_the_same(const Feature& a, const Feature& b) {
  return std::holds_alternative<Label>(a) && std::holds_alternative<Label>(b) &&
         std::get<Label>(a) == std::get<Label>(b);
}

void add_sums(kernels::ErrorSums& sums, const kernels::ErrorSums& more) {
  sums.signal += more.signal;
  sums.noise += more.noise;
  sums.actual += more.actual;
  sums.max_error = std::max(sums.max_error, more.max_error);
}

template <typename Real>
kernels::ErrorSums sum_with_care(const Real* expected, const Real* found, int64_t count) {
  kernels::ErrorSums sums;
  for (int64_t i = 0; i < count; ++i) {
    const double reference = expected[i];
    const double actual = found[i];
    const double error = actual - reference;
    if (std::isfinite(error)) {
      add_sums(sums, {reference * reference, error * error, actual * actual, std::abs(error)});
    } else if (actual != reference && !(std::isnan(actual) && std::isnan(reference))) {
      add_sums(sums, {.noise = kInfinity, .max_error = kInfinity});
    }
  }
  return sums;
}

double snr_of(const kernels::ErrorSums& sums) {
  return sums.noise == 0 ? kInfinity : 10 * std::log10(sums.signal / sums.noise);
}

}  // namespace

std::optional<Tensor> numbers_of(const Feature& feature) {
  if (const auto* tensor = std::get_if<Tensor>(&feature)) return *tensor;
  if (const auto* image = std::get_if<Image>(&feature)) return image->pixels;
  if (const auto* real = std::get_if<double>(&feature)) return Tensor::of({}, {*real});
  if (const auto* scores = std::get_if<Scores>(&feature)) {
    return Tensor::of<double>({std::ssize(scores->values)}, scores->values);
  }
  return std::nullopt;
}

void Difference::add(const Feature& reference, const Feature& actual) {
  const std::optional<Tensor> expected = numbers_of(reference);
  const std::optional<Tensor> found = numbers_of(actual);
  if (expected && found) return add_numbers(*expected, *found);
  ++labels_;
  if (both_hold_the_same<std::string>(reference, actual) ||
      both_hold_the_same<int64_t>(reference, actual)) {
    ++equal_labels_;
  }
}

void Difference::add_numbers(const Tensor& reference, const Tensor& actual) {
  shapes_differ_ |= reference.shape() != actual.shape();
  if (shapes_differ_) return;
  const Tensor wide_reference = reference.as(DType::fp64);
  const Tensor wide_actual = actual.as(DType::fp64);
  add_sample(sum_with_care(wide_reference.values<double>().data(),
                           wide_actual.values<double>().data(), reference.count()));
}

void Difference::add_floats(const TensorView& reference, const TensorView& actual) {
  shapes_differ_ |= reference.shape != actual.shape;
  if (shapes_differ_) return;
  const auto* expected = static_cast<const float*>(reference.data);
  const auto* found = static_cast<const float*>(actual.data);
  const int64_t count = reference.shape.count();
  const kernels::ErrorSums sums = kernels::sum_errors(expected, found, count);
  add_sample(std::isfinite(sums.noise) ? sums : sum_with_care(expected, found, count));
}

void Difference::add_sample(const kernels::ErrorSums& sums) {
  add_sums(sums_, sums);
  sample_snrs_.push_back(static_cast<float>(snr_of(sums)));
}

std::optional<double> Difference::snr() const {
  if (labels_ > 0 || shapes_differ_) return std::nullopt;
  return snr_of(sums_);
}

std::optional<Distance> Difference::distance() const {
  const std::optional<double> decibels = snr();
  if (!decibels) return std::nullopt;
  const double lengths = std::sqrt(sums_.signal * sums_.actual);
  double cosine = sums_.noise == 0 ? 1 : 0;
  if (sums_.noise > 0 && sums_.noise < kInfinity && lengths > 0) {
    // The law of cosines.
    cosine = std::clamp((sums_.signal + sums_.actual - sums_.noise) / (2 * lengths), -1.0, 1.0);
  }
  if (sample_snrs_.empty()) return Distance{*decibels, cosine, 0, *decibels, *decibels};
  std::vector<float> sorted = sample_snrs_;
  std::ranges::sort(sorted);
  return Distance{*decibels, cosine, sums_.max_error, sorted[(sorted.size() - 1) / 2], sorted[0]};
}

std::optional<double> Difference::agreement() const {
  if (labels_ == 0) return std::nullopt;
  return static_cast<double>(equal_labels_) / static_cast<double>(labels_);
}

}  // namespace russet::analysis
