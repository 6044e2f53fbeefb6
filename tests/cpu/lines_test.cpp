#include "cpu/kernels/lines.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "cpu/kernels/pooling.h"
#include "russet/shape.h"
#include "support/each_target.h"
#include "support/floats.h"

namespace russet::kernels {
namespace {

using test::all_close;
using test::random_floats;
using Doubles = std::vector<double>;

constexpr Lines kShapes[] = {{1, 1, 1}, {3, 7, 1},     {20, 1061, 1},
                             {2, 5, 3}, {2, 1030, 21}, {1, 1, 33}};

/// Compares a kernel with `reference`, which turns one line into one value or into a new line. The
/// first line has a NaN, and no number of threads may change a bit.
void expect_lines(FunctionRef<Doubles(Doubles)> reference,
                  FunctionRef<void(const float*, float*, const Lines&, ThreadPool&)> kernel,
                  double absolute) {
  ThreadPool one(1);
  ThreadPool three(3);
  for (const Lines& lines : kShapes) {
    std::vector<float> x = random_floats(lines.count() * lines.size);
    for (float& value : x) value = 4 * value - 5;
    if (lines.count() > 1) x[0] = NAN;
    Doubles expected;
    for (int64_t line = 0; line < lines.count(); ++line) {
      Doubles values(lines.size);
      for (int64_t i = 0; i < lines.size; ++i) values[i] = x[lines.start(line) + i * lines.inner];
      values = reference(values);
      const Lines out = {lines.outer, std::ssize(values), lines.inner};
      expected.resize(out.count() * out.size);
      for (int64_t i = 0; i < out.size; ++i) expected[out.start(line) + i * out.inner] = values[i];
    }
    test::for_each_target([&] {
      std::vector<float> y(expected.size());
      std::vector<float> threaded = y;
      kernel(x.data(), y.data(), lines, one);
      kernel(x.data(), threaded.data(), lines, three);
      EXPECT_TRUE(all_close(y, expected, 3e-6, absolute)) << lines.size << " x " << lines.inner;
      EXPECT_TRUE(all_close(threaded, {y.begin(), y.end()}));
    });
  }
}

double sum(const Doubles& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double sum_square(const Doubles& x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

TEST(Lines, Reduce) {
  for (int index = 0; index <= static_cast<int>(Reduction::min); ++index) {
    SCOPED_TRACE(index);
    expect_lines(
        [&](const Doubles& x) {
          const double results[] = {sum(x),
                                    sum(x) / double(x.size()),
                                    -sum(x),
                                    sum_square(x),
                                    *std::max_element(x.begin(), x.end()),
                                    *std::min_element(x.begin(), x.end())};
          return Doubles{results[index]};
        },
        [&](const float* x, float* y, const Lines& lines, ThreadPool& pool) {
          reduce(static_cast<Reduction>(index), x, y, lines, pool);
        },
        0);
  }
}

TEST(Lines, Softmax) {
  expect_lines(
      [](Doubles x) {
        for (double& value : x) value = std::exp(value);
        const double total = sum(x);
        for (double& value : x) value /= total;
        return x;
      },
      [](const float* x, float* y, const Lines& lines, ThreadPool& pool) {
        softmax(x, y, lines, false, pool);
      },
      0);
}

TEST(Lines, SoftmaxOfHugeAndMaskedValues) {
  ThreadPool pool(1);
  test::for_each_target([&] {
    std::vector<float> x = {1e30F, -INFINITY, 1e30F, -1e30F, 1e30F};
    softmax(x.data(), x.data(), {1, 5, 1}, true, pool);
    const double third = 1365.0 / 4096;
    EXPECT_TRUE(all_close(x, {third, 0, third, 0, third}));
  });
}

TEST(Lines, NormalizeAndScale) {
  const std::vector<float> gamma = random_floats(1061, 2);
  const std::vector<float> beta = random_floats(1061, 3);
  const auto scaled = [&](Doubles x) {
    for (size_t i = 0; i < x.size(); ++i) x[i] = x[i] * gamma[i] + beta[i];
    return x;
  };
  expect_lines(
      scaled,
      [&](const float* x, float* y, const Lines& lines, ThreadPool& pool) {
        scale_lines({x}, gamma.data(), beta.data(), {y}, lines, pool);
      },
      1e-6);
  for (const bool centers : {true, false}) {
    expect_lines(
        [&](Doubles x) {
          const double size = centers ? double(x.size()) : 1;
          const double mean = centers ? sum(x) / size : 0;
          for (double& value : x) value -= mean;
          const double deviation = std::sqrt(sum_square(x) / size + 0.25);
          for (double& value : x) value /= deviation;
          return scaled(x);
        },
        [&](const float* x, float* y, const Lines& lines, ThreadPool& pool) {
          normalize({centers, 0.25, gamma.data(), beta.data()}, x, y, lines, false, pool);
        },
        5e-6);
  }
}

/// One output of a pool, at [sample, depth, height, width, channel].
double pooled(const Pooling& pooling, const std::vector<float>& x, const Shape& at) {
  Doubles taps;
  // Core ML divides by the whole kernel, even where it overhangs the padding.
  const int64_t kernel = volume(pooling.window, &WindowAxis::kernel);
  for (int64_t tap = 0; tap < kernel; ++tap) {
    int64_t rest = tap;
    int64_t offset = at[0];
    bool inside = true;
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = pooling.window[i];
      const int64_t position = axis.source(at[i + 1], rest % axis.kernel);
      rest /= axis.kernel;
      offset = offset * axis.input + position;
      inside = inside && position >= 0 && position < axis.input;
    }
    if (inside) taps.push_back(x[offset * pooling.channels + at[4]]);
  }
  const double results[] = {*std::max_element(taps.begin(), taps.end()), sum(taps) / double(kernel),
                            sum(taps) / double(taps.size()), std::sqrt(sum_square(taps))};
  return results[static_cast<int>(pooling.kind)];
}

TEST(PoolWindows, MatchesAPlainLoop) {
  // The last window along the width reaches beyond the padding.
  const Window window = {{{3, 2, 2}, {5, 3, 2, 2, 1, 0, 1}, {6, 4, 3, 2, 1, 1, 1}}};
  ThreadPool pool(2);
  for (int kind = 0; kind <= static_cast<int>(Pooling::Kind::l2); ++kind) {
    for (const int64_t channels : {1, 19}) {
      const Pooling pooling = {static_cast<Pooling::Kind>(kind), 2, channels, window};
      const std::vector<float> x = random_floats(2 * volume(window, &WindowAxis::input) * channels);
      Doubles expected;
      for (int64_t i = 0; i < 48; ++i) {
        for (int64_t c = 0; c < channels; ++c) {
          expected.push_back(pooled(pooling, x, {i / 24, i / 12 % 2, i / 4 % 3, i % 4, c}));
        }
      }
      test::for_each_target([&] {
        std::vector<float> y(expected.size());
        pool_windows(pooling, {x.data()}, {y.data()}, pool);
        EXPECT_TRUE(all_close(y, expected, 0, 1e-6)) << kind;
      });
    }
  }
}

}  // namespace
}  // namespace russet::kernels
