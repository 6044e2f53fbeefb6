#pragma once

#include "russet/samples.h"
#include "support/test_model.h"

namespace russet::rules {

using enum DType;
using ir::Opset;
using ir::ValueId;
using test::random_tensor;
using Inputs = ops::Builder::Inputs;

/// A model in the making, and a sample for it.
struct Draft : test::TestModel {
  using TestModel::TestModel;

  ValueId input(const Tensor& value, const std::string& name = "x") {
    sample.inputs.emplace(name, value);
    return builder().input(name, {value.dtype(), value.shape()});
  }
  ValueId input(DType dtype, const Shape& shape) { return input(random_tensor(dtype, shape)); }
  ValueId weight(DType dtype, const Shape& shape) {
    return builder().constant(random_tensor(dtype, shape, 2));
  }
  ValueId ints(const std::vector<int32_t>& numbers) { return builder().integers(numbers); }
  ValueId op(std::string_view type, Inputs inputs) { return builder().op(type, std::move(inputs)); }

  Sample sample{"the sample"};
};

struct Case {
  std::string rule;
  /// Builds the trigger, or else the near miss.
  ir::Model (*build)(Draft& m, bool triggers);
  /// How far the rewritten model may be from the original, at Precision::fp32.
  double tolerance = 0;
  /// What the rewritten model must give, where the original is not to be trusted.
  std::vector<double> expected;
  Opset opset = Opset::ios18;
  std::string target;
};

Tensor halves(std::initializer_list<float> values);
ir::Model relu(Draft& m, DType dtype = fp16);
ir::Model stateful(Draft& m, DType dtype, int64_t width, bool constant = false);
ir::Model padded(Draft& m, const char* mode, const std::vector<int32_t>& amounts);

/// For each rule, a model that triggers it and a near miss.
std::vector<Case> all_cases();
/// Those of the validator's rules.
std::span<const Case> validation_cases();

}  // namespace russet::rules
