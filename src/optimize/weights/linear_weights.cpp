#include "optimize/weights/linear_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/convert.h"
#include "base/half.h"
#include "cpu/kernels/activation.h"
#include "cpu/kernels/extremes.h"
#include "cpu/kernels/rounding.h"
#include "optimize/weights/weight_matrix.h"

namespace russet::optimize {
namespace {

/// The scales to try, as shares of the one that covers a block. Small blocks take the first few.
constexpr std::array kShrinks = {1.0F, 0.94F, 0.88F, 0.82F, 0.76F, 0.68F, 0.58F, 0.45F};
using TrialScales = std::array<float, kShrinks.size()>;
using Errors = std::array<double, kShrinks.size()>;

analysis::Range range_in(std::span<const float> values) {
  const kernels::Extremes found = kernels::find_extremes(values.data(), std::ssize(values));
  analysis::Range range;
  range.include({found.min, found.max});
  return range;
}

/// Finds the best of the scales up to that of a covering encoding.
class ScaleSearch {
 public:
  ScaleSearch(const Encoding& covering, DType real)
      : covering_(covering), steps_(steps_of(covering, real)) {
    for (size_t i = 0; i < scales_.size(); ++i) {
      const float scale = covering.scale * kShrinks[i];
      scales_[i] = real == DType::fp16 ? std::max(round_to_half(scale), kHalfMin)
                                       : std::max(scale, std::numeric_limits<float>::min());
    }
  }

  Errors errors(std::span<const float> values) const {
    Errors sums = {};
    kernels::add_rounding_errors(values, scales_, steps_.lowest, steps_.highest, sums.data());
    return sums;
  }

  Encoding best(const Errors& sums) const {
    const float scale = scales_[std::min_element(sums.begin(), sums.end()) - sums.begin()];
    return {covering_.dtype, scale, covering_.zero_point};
  }

 private:
  Encoding covering_;
  Steps steps_;
  TrialScales scales_;
};

/// Goes row by row, so that threads share the work and no copy of the whole is made.
Encoding choose_for_whole(const Tensor& matrix, const LinearScheme& scheme, DType real,
                          ThreadPool& pool) {
  const int64_t rows = matrix.shape()[0];
  const int64_t length = matrix.count() / rows;
  std::vector<analysis::Range> ranges(rows);
  for_each_run(matrix, length, pool,
               [&](int64_t row, std::span<const float> values) { ranges[row] = range_in(values); });
  analysis::Range range;
  for (const analysis::Range& part : ranges) range.include(part);
  const Encoding covering = choose_encoding(range, scheme.codes, scheme.symmetric, real);
  if (bit_width(scheme.codes) == 8) return covering;

  const ScaleSearch search(covering, real);
  std::vector<Errors> errors(rows);
  for_each_run(matrix, length, pool, [&](int64_t row, std::span<const float> values) {
    errors[row] = search.errors(values);
  });
  Errors sums = {};
  for (const Errors& part : errors) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += part[i];
  }
  return search.best(sums);
}

}  // namespace

Shape scale_grid(const Shape& matrix, const LinearScheme& scheme) {
  if (scheme.granularity == Granularity::tensor) return {1, 1, 1};
  const bool has_blocks = scheme.granularity == Granularity::block;
  return {matrix[0], has_blocks ? matrix[1] / scheme.block_size : 1, 1};
}

std::vector<Encoding> choose_encodings(const Tensor& matrix, const LinearScheme& scheme, DType real,
                                       ThreadPool& pool) {
  const int64_t blocks = scale_grid(matrix.shape(), scheme).count();
  if (blocks == 1) return {choose_for_whole(matrix, scheme, real, pool)};
  const bool searches = bit_width(scheme.codes) < 8;
  std::vector<Encoding> encodings(blocks);
  const auto choose = [&](int64_t block, std::span<const float> values) {
    encodings[block] = choose_encoding(range_in(values), scheme.codes, scheme.symmetric, real);
    if (!searches) return;
    const ScaleSearch search(encodings[block], real);
    encodings[block] = search.best(search.errors(values));
  };
  for_each_run(matrix, matrix.count() / blocks, pool, choose);
  return encodings;
}

Tensor round_to_nearest(const Tensor& matrix, const std::vector<Encoding>& encodings, DType real,
                        ThreadPool& pool) {
  Tensor codes(DType::uint8, matrix.shape());
  uint8_t* out = codes_of(codes).data();
  const bool is_whole = encodings.size() == 1;
  const int64_t length = matrix.count() / (is_whole ? matrix.shape()[0] : std::ssize(encodings));
  const DType byte = range_of(encodings[0].dtype).min < 0 ? DType::int8 : DType::uint8;
  for_each_run(matrix, length, pool, [&](int64_t run, std::span<const float> values) {
    const Encoding& encoding = encodings[is_whole ? 0 : run];
    const Steps steps = steps_of(encoding, real);
    const kernels::Sink sink = {.data = out + run * length,
                                .encoding = {byte, encoding.scale, encoding.zero_point},
                                .low = steps.lowest * encoding.scale,
                                .high = steps.highest * encoding.scale};
    kernels::activate({}, {values.data()}, sink, length, pool);
  });
  return codes;
}

}  // namespace russet::optimize
