#include "optimize/ranges/encoding.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/convert.h"
#include "base/half.h"
#include "optimize/weights/linear_weights.h"
#include "optimize/weights/weight_matrix.h"
#include "support/each_target.h"
#include "support/test_model.h"

namespace russet::optimize {
namespace {

double code_of(float value, const Encoding& encoding) {
  const IntegerRange limits = range_of(encoding.dtype);
  return std::clamp<double>(std::nearbyint(value / encoding.scale) + encoding.zero_point,
                            static_cast<double>(limits.min), static_cast<double>(limits.max));
}

void expect_usable(analysis::Range range, DType codes, bool symmetric) {
  const Encoding encoding = choose_encoding(range, codes, symmetric, DType::fp16);
  ASSERT_GT(encoding.scale, 0);
  ASSERT_EQ(encoding.scale, round_to_half(encoding.scale));
  for (const float end : {range.low, range.high}) {
    const double decoded = (code_of(end, encoding) - encoding.zero_point) * encoding.scale;
    ASSERT_LE(std::abs(decoded), kHalfMax);
    // At the very top, the scale gives way so that nothing decodes to infinity.
    const double steps = std::max(-range.low, range.high) > 32768 ? 1.5 : 0.501;
    ASSERT_LE(std::abs(decoded - end), steps * encoding.scale) << range.low << " " << range.high;
  }
}

TEST(Encoding, CoversEveryRangeOfHalves) {
  for (int bits = 0x7BFF; bits > 0; bits -= 7) {
    const float end = to_float(Half{static_cast<uint16_t>(bits)});
    for (const float share : {0.0F, 0.003F, 0.4F, 1.0F}) {
      for (const bool symmetric : {false, true}) {
        expect_usable({-end * share, end}, DType::int8, symmetric);
        expect_usable({-end, end * share}, DType::uint8, symmetric);
      }
    }
  }
}

TEST(Encoding, CopesWithTheEndsOfFp32) {
  using Limits = std::numeric_limits<float>;
  const Encoding widest =
      choose_encoding({-Limits::max(), Limits::max()}, DType::int8, false, DType::fp32);
  EXPECT_TRUE(std::isfinite(widest.scale * 128));
  EXPECT_EQ(choose_encoding({0, Limits::denorm_min()}, DType::int8, true, DType::fp32).scale,
            Limits::min());
}

TEST(LinearWeights, MatchAPlainLoopAlongEachAxis) {
  const Shape shape = {70, 33, 67};
  const Tensor weight = test::random_tensor(DType::fp16, shape);
  const std::vector<double> values = test::elements(weight);
  ThreadPool pool(3);
  test::for_each_target([&] {
    for (const int axis : {0, 1, 2}) {
      const WeightAxes axes = {axis, (axis + 1) % 3};
      const LinearScheme scheme = {axis == 1 ? DType::uint8 : DType::int8, axis == 0};
      const Tensor matrix = to_matrix(weight, axes, pool);
      const std::vector<Encoding> encodings = choose_encodings(matrix, scheme, DType::fp16, pool);
      ASSERT_EQ(std::ssize(encodings), shape[axis]);
      const Tensor codes = round_to_nearest(matrix, encodings, DType::fp16, pool);

      const int64_t stride = shape.strides()[axis];
      std::vector<double> expected;
      for (size_t i = 0; i < values.size(); ++i) {
        const Encoding& encoding = encodings[i / stride % encodings.size()];
        expected.push_back(code_of(static_cast<float>(values[i]), encoding));
      }
      EXPECT_TRUE(test::elements(from_matrix(codes, shape, axes, pool).as(scheme.codes)) ==
                  expected);
    }
  });
}

}  // namespace
}  // namespace russet::optimize
