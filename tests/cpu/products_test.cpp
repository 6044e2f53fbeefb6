// Products, convolutions and attention on awkward shapes, against plain loops in double precision.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/fail.h"
#include "support/each_target.h"
#include "support/test_model.h"

namespace russet {
namespace {

using Numbers = std::vector<double>;
using test::elements;
using test::random_tensor;

/// Checks the result on each instruction set, and that more threads give the same bits.
void expect_near(const test::TestModel& model, ir::ValueId output, const Features& inputs,
                 const Numbers& expected, double tolerance) {
  test::for_each_target([&] {
    const Numbers actual = elements(model.run(output, inputs));
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], tolerance * std::max(1.0, std::abs(expected[i]))) << i;
    }
    ASSERT_TRUE(actual == elements(model.run(output, inputs, {.threads = 3})));
  });
}

/// [rows, depth] times the transpose of [columns, depth].
Numbers product(const Numbers& x, const Numbers& weights, size_t depth) {
  Numbers result;
  for (size_t row = 0; row < x.size(); row += depth) {
    for (size_t column = 0; column < weights.size(); column += depth) {
      double sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += x[row + k] * weights[column + k];
      result.push_back(sum);
    }
  }
  return result;
}

Tensor transposed(const Tensor& matrix) {
  const Shape& shape = matrix.shape();
  return Tensor::copy_of(
      {matrix.bytes().data(), matrix.dtype(), {shape[1], shape[0]}, {1, shape[1]}});
}

/// Integers from all over the range of their type.
Tensor random_codes(DType dtype, const Shape& shape) {
  Tensor words(DType::int32, shape);
  uint32_t state = 1;
  for (int32_t& word : words.mutable_values<int32_t>()) {
    state = state * 1664525U + 1013904223U;
    word = static_cast<int32_t>(state >> 20U);
  }
  return words.as(dtype);
}

struct Sizes {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

TEST(Products, MatchAPlainLoopInEachOrientation) {
  for (const Sizes& s : {Sizes{1, 1, 1},
                         {1, 131, 67},
                         {1, 37, 2101},
                         {3, 17, 5},
                         {4, 1, 33},
                         {7, 401, 49},
                         {13, 40, 131},
                         {391, 9, 17}}) {
    for (const DType dtype : {DType::fp16, DType::fp32}) {
      for (const bool flip : {false, true}) {
        SCOPED_TRACE(fmt::format("{} x {} x {} {} {}", s.rows, s.depth, s.columns, dtype, flip));
        const Tensor x = random_tensor(DType::fp32, {s.rows, s.depth});
        const Tensor y = random_tensor(dtype, {s.columns, s.depth}, 2);
        const Tensor given = flip ? transposed(x) : x;
        test::TestModel m;
        const auto result = m->op("matmul", {{"x", {m->input("x", {DType::fp32, given.shape()})}},
                                             {"y", {m->constant(flip ? transposed(y) : y)}},
                                             {"transpose_x", {m->flag(flip)}},
                                             {"transpose_y", {m->flag(!flip)}}});
        expect_near(m, result, {{"x", given}}, product(elements(x), elements(y), s.depth), 2e-5);
      }
    }
  }
}

TEST(Products, ReadPalettesInPlace) {
  constexpr int64_t kDepth = 37;
  for (const DType dtype : {DType::uint1, DType::uint3, DType::uint4, DType::uint6}) {
    SCOPED_TRACE(dtype_name(dtype));
    const Tensor x = random_tensor(DType::fp32, {1, kDepth});
    const Tensor codes = random_codes(dtype, {6, kDepth});
    const Tensor table = random_tensor(DType::fp32, {1, 1, int64_t{1} << bit_width(dtype), 1}, 2);
    Numbers weights = elements(codes);
    for (double& weight : weights) weight = table.values<float>()[static_cast<size_t>(weight)];
    test::TestModel m;
    const auto weight = m->op("constexpr_lut_to_dense",
                              {{"indices", {m->constant(codes)}}, {"lut", {m->constant(table)}}});
    const auto result =
        m->op("linear", {{"x", {m->input("x", {DType::fp32, x.shape()})}}, {"weight", {weight}}});
    expect_near(m, result, {{"x", x}}, product(elements(x), weights, kDepth), 1e-5);
  }
}

// Rows of whole lanes of codes are multiplied undecoded. These end inside a vector, and their
// groups straddle the batches in which tables are read.
TEST(Products, MultiplyThePalettesOfGroupsWithTheirChannelsScales) {
  constexpr int64_t kDepth = 168;
  constexpr int64_t kColumns = 75;
  constexpr int64_t kGroup = 3;
  for (const DType dtype :
       {DType::uint1, DType::uint2, DType::uint3, DType::uint4, DType::uint6, DType::uint8}) {
    SCOPED_TRACE(dtype_name(dtype));
    const int64_t entries = int64_t{1} << bit_width(dtype);
    const Tensor x = random_tensor(DType::fp32, {2, kDepth});
    const Tensor codes = random_codes(dtype, {kColumns, kDepth});
    const Tensor tables = random_tensor(DType::fp32, {kColumns / kGroup, 1, entries, 1}, 2);
    const Tensor scales = random_tensor(DType::fp32, {kColumns, 1}, 3);
    Numbers weights = elements(codes);
    for (int64_t i = 0; i < codes.count(); ++i) {
      const int64_t entry = i / kDepth / kGroup * entries + static_cast<int64_t>(weights[i]);
      weights[i] = tables.values<float>()[entry] * scales.values<float>()[i / kDepth];
    }
    test::TestModel m;
    const auto unscaled = m->op("constexpr_lut_to_dense", {{"indices", {m->constant(codes)}},
                                                           {"lut", {m->constant(tables)}}});
    const auto weight = m->op("constexpr_blockwise_shift_scale",
                              {{"data", {unscaled}}, {"scale", {m->constant(scales)}}});
    const auto result =
        m->op("linear", {{"x", {m->input("x", {DType::fp32, x.shape()})}}, {"weight", {weight}}});
    expect_near(m, result, {{"x", x}}, product(elements(x), weights, kDepth), 1e-5);
  }
}

TEST(Products, ReadScaledCodesInPlace) {
  struct Case {
    DType codes;
    int64_t depth;
    int64_t block;
    bool has_offsets;
  };
  constexpr int64_t kColumns = 10;
  for (const Case& c : {Case{DType::int4, 2208, 32, false},
                        {DType::uint4, 264, 8, true},
                        {DType::int4, 72, 72, true},
                        {DType::int4, 21, 7, false},
                        {DType::int4, 360, 24, true},
                        {DType::uint8, 4096, 4, true},
                        {DType::int8, 2304, 768, true},
                        {DType::uint8, 44, 44, false}}) {
    for (const int64_t rows : {2, 5}) {
      SCOPED_TRACE(fmt::format("{} rows, {} of {} by {}", rows, c.depth, c.codes, c.block));
      const Shape blocks = {kColumns / 2, c.depth / c.block};
      const Tensor x = random_tensor(DType::fp32, {rows, c.depth});
      const Tensor codes = random_codes(c.codes, {kColumns, c.depth});
      const Tensor scales = random_tensor(DType::fp32, blocks, 3);
      const Tensor offsets =
          c.has_offsets ? random_codes(c.codes, blocks) : Tensor(c.codes, blocks);
      Numbers weights = elements(codes);
      const Numbers scale = elements(scales);
      const Numbers offset = elements(offsets);
      for (int64_t i = 0; i < codes.count(); ++i) {
        const int64_t block = i / c.depth / 2 * blocks[1] + i % c.depth / c.block;
        weights[i] = (weights[i] - offset[block]) * scale[block];
      }

      test::TestModel m;
      ops::Builder::Inputs parts = {{"data", {m->constant(codes)}},
                                    {"scale", {m->constant(scales)}}};
      if (c.has_offsets) parts.push_back({"offset", {m->constant(offsets)}});
      const auto result =
          m->op("linear", {{"x", {m->input("x", {DType::fp32, x.shape()})}},
                           {"weight", {m->op("constexpr_blockwise_shift_scale", parts)}}});
      expect_near(m, result, {{"x", x}}, product(elements(x), weights, c.depth), 1e-3);
    }
  }
}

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

  ir::ValueId build(test::TestModel& m, ir::ValueId x, ir::ValueId weight) const {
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
    {3, 5, 1, 9, 5, 2, 1, 2},    {12, 18, 3, 5, 2, 1, 2, 1},     {20, 7, 1, 5, 1, 2, 1, 0},
    {256, 3, 1, 2, 3, 1, 1, 1},  {4, 8, 4, 6, 3, 1, 1, 0},       {83, 83, 83, 11, 3, 1, 1, 1},
    {5, 5, 5, 17, 3, 2, 2, 3},   {515, 515, 515, 3, 5, 1, 1, 2}, {32, 32, 32, 15, 3, 2, 1, 1},
    {17, 17, 17, 9, 5, 1, 1, 2}, {7, 1, 1, 9, 3, 2, 1, 1},       {43, 5, 1, 5, 2, 1, 2, 0},
    {16, 16, 16, 8, 7, 1, 1, 3}, {35, 17, 1, 7, 3, 1, 1, 1},     {16, 67, 1, 8, 3, 1, 1, 0},
    {16, 16, 1, 21, 3, 1, 1, 2}};

// In fp16 the last three are computed by Winograd's method.
TEST(Convolutions, MatchAPlainLoop) {
  for (const Convolution& c : kConvolutions) {
    for (const DType dtype : {DType::fp16, DType::fp32}) {
      SCOPED_TRACE(fmt::format("{} by {} in {}", c.x_shape(), c.weight_shape(), dtype));
      const Tensor x = random_tensor(dtype, c.x_shape());
      const Tensor weight = random_tensor(dtype, c.weight_shape(), 2);
      test::TestModel m;
      const auto result = c.build(m, m->input("x", {dtype, x.shape()}), m->constant(weight));
      expect_near(m, result, {{"x", x}}, c.reference(elements(x), elements(weight)),
                  dtype == DType::fp16 ? 6e-4 : 3e-5);
    }
  }
}

/// dequantize(quantize(x)), with a scale of 1.
ir::ValueId through_codes(test::TestModel& m, ir::ValueId x, DType dtype, int32_t zero_point) {
  const auto scale = m->real(1, DType::fp32);
  const auto zero = m->constant(Tensor::of<int32_t>({}, {zero_point}).as(dtype));
  const auto codes =
      m->op("quantize", {{"input", {x}},
                         {"scale", {scale}},
                         {"zero_point", {zero}},
                         {"output_dtype", {m->text(std::string(dtype_name(dtype)))}}});
  return m->op("dequantize", {{"input", {codes}}, {"scale", {scale}}, {"zero_point", {zero}}});
}

ir::ValueId unscaled(test::TestModel& m, const Tensor& codes) {
  const Tensor one = Tensor::of<float>(Shape::filled(codes.shape().rank(), 1), {1});
  return m->op("constexpr_blockwise_shift_scale",
               {{"data", {m->constant(codes)}}, {"scale", {m->constant(one)}}});
}

TEST(Convolutions, OnIntegersAreExact) {
  for (const Convolution& c : kConvolutions) {
    for (const DType dtype : {DType::int8, DType::uint8}) {
      SCOPED_TRACE(fmt::format("{} by {} in {}", c.x_shape(), c.weight_shape(), dtype));
      constexpr int32_t kZeroPoint = 37;
      Tensor x = random_codes(dtype, c.x_shape()).as(DType::fp32);
      for (float& value : x.mutable_values<float>()) value -= kZeroPoint;
      const Tensor codes = random_codes(DType::int8, c.weight_shape());
      test::TestModel m;
      const auto input = m->input("x", {DType::fp32, x.shape()});
      const auto result =
          c.build(m, through_codes(m, input, dtype, kZeroPoint), unscaled(m, codes));
      expect_near(m, result, {{"x", x}}, c.reference(elements(x), elements(codes)), 0);
    }
  }
}

// Sums of floats would lose the ones at the start, and 16-bit sums of pairs would saturate.
TEST(Products, OnIntegersNeitherSaturateNorRound) {
  constexpr int64_t kDepth = 4001;
  std::vector<float> x(kDepth, 255);
  std::vector<int8_t> codes(kDepth, 127);
  std::fill(codes.begin() + kDepth / 2 + 1, codes.end(), -127);
  x[0] = codes[0] = 1;
  test::TestModel m;
  const auto input = m->input("x", {DType::fp32, {1, kDepth}});
  const auto result =
      m->op("linear", {{"x", {through_codes(m, input, DType::uint8, 0)}},
                       {"weight", {unscaled(m, Tensor::of<int8_t>({1, kDepth}, codes))}}});
  expect_near(m, result, {{"x", Tensor::of<float>({1, kDepth}, x)}}, {1}, 0);
}

TEST(Attention, MatchesAPlainLoop) {
  constexpr int64_t kValueDepth = 19;
  for (const Sizes& s : {Sizes{1, 9, 5}, {7, 16, 801}, {197, 3, 33}}) {
    SCOPED_TRACE(fmt::format("{} queries of {}, {} keys", s.rows, s.depth, s.columns));
    const Tensor query = random_tensor(DType::fp32, {1, s.rows, s.depth});
    const Tensor key = random_tensor(DType::fp32, {1, s.columns, s.depth}, 2);
    const Tensor value = random_tensor(DType::fp32, {s.columns, kValueDepth}, 3);
    Tensor mask = random_tensor(DType::fp32, {s.rows, s.columns}, 4);
    std::fill_n(mask.mutable_values<float>().data(), s.columns - 2, -INFINITY);

    Numbers weights = product(elements(query), elements(key), s.depth);
    const Numbers addends = elements(mask);
    for (int64_t row = 0; row < mask.count(); row += s.columns) {
      double total = 0;
      for (int64_t i = row; i < row + s.columns; ++i) {
        total += weights[i] = std::exp(weights[i] / std::sqrt(s.depth) + addends[i]);
      }
      for (int64_t i = row; i < row + s.columns; ++i) weights[i] /= total;
    }

    test::TestModel m;
    const auto result =
        m->op("scaled_dot_product_attention",
              {{"query", {m->input("query", {DType::fp32, query.shape()})}},
               {"key", {m->constant(key)}},
               {"value", {m->constant(value.reshaped({1, s.columns, kValueDepth}))}},
               {"attn_mask", {m->constant(mask)}}});
    expect_near(m, result, {{"query", query}},
                product(weights, elements(transposed(value)), s.columns), 2e-6);
  }
}

}  // namespace
}  // namespace russet
