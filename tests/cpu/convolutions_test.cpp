// Convolutions on awkward shapes, against plain loops in double precision.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/fail.h"
#include "product_checks.h"

namespace russet::test {
namespace {

/// A square convolution of two images.
struct Convolution {
  int32_t channels;
  int32_t filters;
  int32_t groups;
  int32_t size;
  int32_t kernel;
  int32_t stride;
  int32_t dilation;
  int32_t pad;

  Shape x_shape() const { return {2, channels, size, size}; }
  Shape weight_shape() const { return {filters, channels / groups, kernel, kernel}; }

  ir::ValueId build(TestModel& m, ir::ValueId x, ir::ValueId weight) const {
    return m->op("conv", {{"x", {x}},
                          {"weight", {weight}},
                          {"groups", {m->integer(groups)}},
                          {"strides", {m->integers({stride, stride})}},
                          {"dilations", {m->integers({dilation, dilation})}},
                          {"pad_type", {m->text("custom")}},
                          {"pad", {m->integers({pad, pad, pad, pad})}}});
  }

  Numbers reference(const Numbers& x, const Numbers& weights) const {
    const int out = (size + 2 * pad - (kernel - 1) * dilation - 1) / stride + 1;
    const int taps = kernel * kernel;
    const int depth = channels / groups * taps;
    Numbers result(size_t{2} * filters * out * out);
    for (int i = 0; i < std::ssize(result); ++i) {
      const int filter = i / out / out % filters;
      const int first =
          i / out / out / filters * channels + filter / (filters / groups) * (channels / groups);
      for (int k = 0; k < depth; ++k) {
        const int row = i / out % out * stride + k % taps / kernel * dilation - pad;
        const int column = i % out * stride + k % kernel * dilation - pad;
        if (row < 0 || row >= size || column < 0 || column >= size) continue;
        result[i] +=
            x[((first + k / taps) * size + row) * size + column] * weights[filter * depth + k];
      }
    }
    return result;
  }
};

constexpr Convolution kConvolutions[] = {
    {3, 5, 1, 9, 5, 2, 1, 2},     {12, 18, 3, 5, 2, 1, 2, 1},     {20, 7, 1, 5, 1, 2, 1, 0},
    {256, 3, 1, 2, 3, 1, 1, 1},   {4, 8, 4, 6, 3, 1, 1, 0},       {83, 83, 83, 11, 3, 1, 1, 1},
    {5, 5, 5, 17, 3, 2, 2, 3},    {515, 515, 515, 3, 5, 1, 1, 2}, {32, 32, 32, 15, 3, 2, 1, 1},
    {17, 17, 17, 9, 5, 1, 1, 2},  {7, 1, 1, 9, 3, 2, 1, 1},       {43, 5, 1, 5, 2, 1, 2, 0},
    {16, 16, 16, 8, 7, 1, 1, 3},  {8, 8, 8, 70, 3, 1, 1, 1},      {24, 24, 24, 16, 5, 2, 1, 1},
    {401, 150, 1, 4, 1, 1, 1, 0}, {35, 17, 1, 7, 3, 1, 1, 1},     {16, 67, 1, 8, 3, 1, 1, 0},
    {16, 16, 1, 21, 3, 1, 1, 2},  {140, 40, 1, 6, 3, 1, 1, 1},    {16, 17, 1, 70, 3, 1, 1, 1}};

// In fp16 the last five are computed by Winograd's method.
TEST(Convolutions, MatchAPlainLoop) {
  for (const Convolution& c : kConvolutions) {
    for (const DType dtype : {DType::fp16, DType::fp32}) {
      SCOPED_TRACE(fmt::format("{} by {} in {}", c.x_shape(), c.weight_shape(), dtype));
      const Tensor x = random_tensor(dtype, c.x_shape());
      const Tensor weight = random_tensor(dtype, c.weight_shape(), 2);
      TestModel m;
      const auto result = c.build(m, m->input("x", {dtype, x.shape()}), m->constant(weight));
      expect_near(m, result, {{"x", x}}, c.reference(elements(x), elements(weight)),
                  dtype == DType::fp16 ? 6e-4 : 3e-5);
    }
  }
}

TEST(Convolutions, OnIntegersAreExact) {
  for (const Convolution& c : kConvolutions) {
    for (const DType dtype : {DType::int8, DType::uint8}) {
      SCOPED_TRACE(fmt::format("{} by {} in {}", c.x_shape(), c.weight_shape(), dtype));
      constexpr int32_t kZeroPoint = 37;
      Tensor x = random_codes(dtype, c.x_shape()).as(DType::fp32);
      for (float& value : x.mutable_values<float>()) value -= kZeroPoint;
      const Tensor codes = random_codes(DType::int8, c.weight_shape());
      TestModel m;
      const auto input = m->input("x", {DType::fp32, x.shape()});
      const auto result =
          c.build(m, through_codes(m, input, dtype, kZeroPoint), unscaled(m, codes));
      expect_near(m, result, {{"x", x}}, c.reference(elements(x), elements(codes)), 0);
    }
  }
}

// Every input is as large as can be, and the filters are as large as Winograd's method can take, or
// too large for it.
TEST(Convolutions, OnIntegersAreExactAtTheEndsOfTheirRange) {
  for (const int32_t channels : {114, 116, 300}) {
    SCOPED_TRACE(channels);
    const Convolution c = {channels, 16, 1, 6, 3, 1, 1, 1};
    Tensor x(DType::fp32, c.x_shape());
    std::ranges::fill(x.mutable_values<float>(), 127);
    Tensor codes(DType::int8, c.weight_shape());
    const std::span<int8_t> all = codes.mutable_values<int8_t>();
    std::ranges::fill(all, -128);
    std::ranges::fill(all.first(all.size() / 2), 64);
    TestModel m;
    const auto input = m->input("x", {DType::fp32, x.shape()});
    const auto result = c.build(m, through_codes(m, input, DType::int8, 0), unscaled(m, codes));
    expect_near(m, result, {{"x", x}}, c.reference(elements(x), elements(codes)), 0);
  }
}

/// As coremltools converts PyTorch's.
ir::ValueId hard_swish(TestModel& m, ir::ValueId x) {
  const auto real = [&](float value) { return m->real(value, DType::fp32); };
  const auto kept = m->op("thresholded_relu", {{"x", {x}}, {"alpha", {real(-1)}}});
  const auto gate =
      m->op("sigmoid_hard", {{"x", {kept}}, {"alpha", {real(0.25)}}, {"beta", {real(0.5)}}});
  return m->op("mul", {{"x", {kept}}, {"y", {gate}}});
}

// The first layer is computed a band at a time, as the second needs it.
TEST(Convolutions, AnExpansionFeedsADepthwiseLayer) {
  struct Case {
    Convolution first;
    int32_t kernel;
    int32_t stride;
    std::string activation;
  };
  const std::map<std::string, double (*)(double)> activations = {
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"silu", [](double x) { return x / (1 + std::exp(-x)); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"hard swish", [](double x) { return x < -1 ? 0 : x * std::clamp(x / 4 + 0.5, 0.0, 1.0); }}};
  for (const Case& c : {Case{{5, 72, 1, 7, 1, 1, 1, 0}, 5, 1, "hard swish"},
                        {{3, 8, 1, 70, 1, 1, 1, 0}, 3, 2, "relu"},
                        {{3, 19, 1, 31, 3, 2, 1, 1}, 3, 1, "silu"},
                        {{2, 3, 1, 66, 1, 1, 1, 0}, 5, 2, "hard swish"},
                        {{9, 33, 1, 9, 1, 1, 1, 0}, 7, 1, "tanh"}}) {
    SCOPED_TRACE(fmt::format("{} by {}", c.first.x_shape(), c.first.weight_shape()));
    const int32_t wide = c.first.filters;
    const int32_t size = (c.first.size - 1) / c.first.stride + 1;
    const Convolution second = {wide, wide, wide, size, c.kernel, c.stride, 1, c.kernel / 2};
    TestModel m;
    const Tensor x = random_tensor(DType::fp32, c.first.x_shape());
    ir::ValueId value = m->input("x", {DType::fp32, x.shape()});
    Numbers expected = elements(x);
    for (const Convolution& layer : {c.first, second}) {
      const Tensor weight = random_tensor(DType::fp32, layer.weight_shape(), 2);
      value = layer.build(m, value, m->constant(weight));
      value = c.activation == "hard swish" ? hard_swish(m, value)
                                           : m->op(c.activation, {{"x", {value}}});
      expected = layer.reference(expected, elements(weight));
      std::ranges::transform(expected, expected.begin(), activations.at(c.activation));
    }
    expect_near(m, value, {{"x", x}}, expected, 3e-5);
  }
}

}  // namespace
}  // namespace russet::test
