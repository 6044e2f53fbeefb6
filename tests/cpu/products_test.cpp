// Products and attention on awkward shapes, against plain loops in double precision.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/fail.h"
#include "product_checks.h"

namespace russet::test {
namespace {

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
                         {391, 9, 17},
                         {9, 1024, 37},
                         {211, 390, 136},
                         {830, 2, 530}}) {
    for (const DType dtype : {DType::fp16, DType::fp32}) {
      for (const bool flip : {false, true}) {
        SCOPED_TRACE(fmt::format("{} x {} x {} {} {}", s.rows, s.depth, s.columns, dtype, flip));
        const Tensor x = random_tensor(DType::fp32, {s.rows, s.depth});
        const Tensor y = random_tensor(dtype, {s.columns, s.depth}, 2);
        const Tensor given = flip ? transposed(x) : x;
        TestModel m;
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
    TestModel m;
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
    TestModel m;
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

      TestModel m;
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

// Each weight is rounded to fp16 as it is decoded, which rows of a single one bring out exactly.
TEST(Products, DecodeBlocksOfIntegersToHalves) {
  constexpr int64_t kDepth = 416;
  constexpr int64_t kColumns = 21;
  for (const DType dtype : {DType::int4, DType::uint4, DType::int8, DType::uint8}) {
    SCOPED_TRACE(dtype_name(dtype));
    const Shape blocks = {kColumns, kDepth / 32};
    const Tensor codes = random_codes(dtype, {kColumns, kDepth});
    const Tensor offsets = random_codes(dtype, blocks);
    const Tensor scales = random_tensor(DType::fp16, blocks, 3);
    Numbers weights = elements(codes);
    const Numbers scale = elements(scales);
    const Numbers offset = elements(offsets);
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = (weights[i] - offset[i / 32]) * scale[i / 32];
    Tensor x(DType::fp32, {kDepth, kDepth});
    for (int64_t i = 0; i < kDepth; ++i) x.mutable_values<float>()[i * kDepth + i] = 1;
    TestModel m;
    const auto weight =
        m->op("constexpr_blockwise_shift_scale", {{"data", {m->constant(codes)}},
                                                  {"scale", {m->constant(scales)}},
                                                  {"offset", {m->constant(offsets)}}});
    const auto result =
        m->op("linear", {{"x", {m->input("x", {DType::fp16, x.shape()})}}, {"weight", {weight}}});
    const Tensor rounded = Tensor::of<double>(codes.shape(), weights).as(DType::fp16);
    expect_near(m, result, {{"x", x.as(DType::fp16)}}, elements(transposed(rounded)), 0);
  }
}

// Sums of floats would lose the ones at the start, and 16-bit sums of pairs would saturate.
TEST(Products, OnIntegersNeitherSaturateNorRound) {
  constexpr int64_t kDepth = 4001;
  std::vector<float> x(kDepth, 255);
  std::vector<int8_t> codes(kDepth, 127);
  std::fill(codes.begin() + kDepth / 2 + 1, codes.end(), -127);
  x[0] = codes[0] = 1;
  TestModel m;
  const auto input = m->input("x", {DType::fp32, {1, kDepth}});
  const auto result =
      m->op("linear", {{"x", {through_codes(m, input, DType::uint8, 0)}},
                       {"weight", {unscaled(m, Tensor::of<int8_t>({1, kDepth}, codes))}}});
  expect_near(m, result, {{"x", Tensor::of<float>({1, kDepth}, x)}}, {1}, 0);
}

TEST(Attention, MatchesAPlainLoop) {
  constexpr int64_t kValueDepth = 19;
  for (const Sizes& s :
       {Sizes{1, 9, 5}, {7, 16, 801}, {197, 3, 33}, {3, 8, 400}, {400, 2, 9}, {13, 128, 500}}) {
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

    TestModel m;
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
}  // namespace russet::test
