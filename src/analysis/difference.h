#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/kernels/statistics.h"
#include "russet/compare.h"
#include "russet/feature.h"

namespace russet::analysis {

/// Nothing for a label.
std::optional<Tensor> numbers_of(const Feature& feature);

/// How far one output or layer is from its reference, over samples. Each call adds one.
class Difference {
 public:
  void add(const Feature& reference, const Feature& actual);
  /// Both must be fp32 and row-major.
  void add_floats(const TensorView& reference, const TensorView& actual);

  /// In decibels. Nothing for labels, or if two shapes differed. Infinities and NaNs are passed
  /// over where both sides have the same, and otherwise give minus infinity.
  std::optional<double> snr() const;
  /// Set when snr() is. The cosine of two tensors of zeros is 1, and of one such with another 0.
  std::optional<Distance> distance() const;
  bool shapes_differ() const { return shapes_differ_; }
  /// The share of labels that were equal; nothing for numbers.
  std::optional<double> agreement() const;

 private:
  void add_numbers(const Tensor& reference, const Tensor& actual);
  void add_sample(const kernels::ErrorSums& sums);

  kernels::ErrorSums sums_;
  std::vector<float> sample_snrs_;
  bool shapes_differ_ = false;
  int64_t labels_ = 0;
  int64_t equal_labels_ = 0;
};

}  // namespace russet::analysis
