#include "cpu/kernels/coded_weight.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/half.h"
#include "support/each_target.h"
#include "support/test_model.h"

namespace russet::kernels {
namespace {

constexpr int64_t kRows = 4;
constexpr int64_t kColumns = 1035;

/// Every bit pattern is a valid code.
Tensor random_codes(DType dtype, const Shape& shape) {
  Tensor codes(dtype, shape);
  uint32_t state = 1;
  for (std::byte& byte : codes.mutable_bytes()) {
    state = state * 1664525U + 1013904223U;
    byte = static_cast<std::byte>(state >> 24U);
  }
  return codes;
}

int64_t block_of(const Shape& blocks, int64_t position) {
  return position / kColumns / (kRows / blocks[0]) * blocks[1] +
         position % kColumns / (kColumns / blocks[1]);
}

/// Checks runs that start and end within bytes, blocks and rows.
void expect_runs(const CodedWeight& weight, const std::vector<float>& expected) {
  test::for_each_target([&] {
    for (const int64_t first : {0, 1, 1033, 4139}) {
      for (const int64_t last : {first + 1, kRows * kColumns}) {
        std::vector<float> run(last - first);
        decode(weight, first, last - first, run.data());
        EXPECT_EQ(run, std::vector<float>(expected.begin() + first, expected.begin() + last));
      }
    }
  });
}

TEST(CodedWeight, DecodesAnyRunOfAffineCodes) {
  for (const DType dtype : {DType::int4, DType::uint4, DType::int8, DType::uint8}) {
    for (const Shape& blocks : {Shape{kRows, 1}, Shape{2, 23}, Shape{1, kColumns}}) {
      const Tensor offsets = random_codes(dtype, blocks);
      const CodedWeight weight = {
          .dtype = DType::fp16,
          .shape = {kRows, kColumns},
          .codes = random_codes(dtype, {kRows, kColumns}),
          .scaling = Scaling{blocks, test::random_tensor(DType::fp16, blocks), offsets}};
      const std::vector<double> scale = test::elements(weight.scaling->scales);
      const std::vector<double> offset = test::elements(offsets);
      std::vector<float> expected;
      for (const double code : test::elements(weight.codes)) {
        const int64_t block = block_of(blocks, std::ssize(expected));
        expected.push_back(
            round_to_half(static_cast<float>((code - offset[block]) * scale[block])));
      }
      expect_runs(weight, expected);
    }
  }
}

TEST(CodedWeight, DecodesAnyRunOfAPalette) {
  for (const DType dtype :
       {DType::uint1, DType::uint2, DType::uint3, DType::uint4, DType::uint6, DType::uint8}) {
    const int64_t entries = int64_t{1} << bit_width(dtype);
    const Shape blocks = {2, 45};
    const Tensor tables = test::random_tensor(DType::fp16, {blocks.count(), entries, 1});
    const std::vector<double> entry = test::elements(tables);
    const CodedWeight weight = {
        .shape = {kRows, kColumns},
        .codes = random_codes(dtype, {kRows, kColumns}),
        .palette = Palette{blocks, std::make_shared<CodedWeight>(
                                       CodedWeight{DType::fp16, tables.shape(), tables})}};
    std::vector<float> expected;
    for (const double code : test::elements(weight.codes)) {
      const int64_t block = block_of(blocks, std::ssize(expected));
      expected.push_back(static_cast<float>(entry[block * entries + static_cast<int>(code)]));
    }
    expect_runs(weight, expected);
  }
}

}  // namespace
}  // namespace russet::kernels
