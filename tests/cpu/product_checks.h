#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/each_target.h"
#include "support/test_model.h"

namespace russet::test {

using Numbers = std::vector<double>;

/// Checks the result on each instruction set, and that more threads give the same bits.
inline void expect_near(const TestModel& model, ir::ValueId output, const Features& inputs,
                        const Numbers& expected, double tolerance) {
  for_each_target([&] {
    const Numbers actual = elements(model.run(output, inputs));
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], tolerance * std::max(1.0, std::abs(expected[i]))) << i;
    }
    ASSERT_TRUE(actual == elements(model.run(output, inputs, {.threads = 3})));
  });
}

/// Integers from all over the range of their type.
inline Tensor random_codes(DType dtype, const Shape& shape) {
  Tensor words(DType::int32, shape);
  uint32_t state = 1;
  for (int32_t& word : words.mutable_values<int32_t>()) {
    state = state * 1664525U + 1013904223U;
    word = static_cast<int32_t>(state >> 20U);
  }
  return words.as(dtype);
}

/// dequantize(quantize(x)), with a scale of 1.
inline ir::ValueId through_codes(TestModel& m, ir::ValueId x, DType dtype, int32_t zero_point) {
  const auto scale = m->real(1, DType::fp32);
  const auto zero = m->constant(Tensor::of<int32_t>({}, {zero_point}).as(dtype));
  const auto codes =
      m->op("quantize", {{"input", {x}},
                         {"scale", {scale}},
                         {"zero_point", {zero}},
                         {"output_dtype", {m->text(std::string(dtype_name(dtype)))}}});
  return m->op("dequantize", {{"input", {codes}}, {"scale", {scale}}, {"zero_point", {zero}}});
}

inline ir::ValueId unscaled(TestModel& m, const Tensor& codes) {
  const Tensor one = Tensor::of<float>(Shape::filled(codes.shape().rank(), 1), {1});
  return m->op("constexpr_blockwise_shift_scale",
               {{"data", {m->constant(codes)}}, {"scale", {m->constant(one)}}});
}

}  // namespace russet::test
