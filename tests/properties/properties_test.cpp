// What must hold for every model, tried on seeded random ones.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/calibration.h"
#include "base/paths.h"
#include "data/made_up.h"
#include "formats/model_file.h"
#include "formats/package_writer.h"
#include "runtime/session.h"
#include "russet/quantize.h"
#include "support/expect_error.h"
#include "support/outputs.h"
#include "support/random_model.h"
#include "support/sessions.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::test {
namespace {

constexpr uint32_t kSeeds = 60;

Features run(const ir::Model& model, const ModelOptions& options = {.threads = 1}) {
  const runtime::Session session(model, test::on_cpu(options));
  return session.run(data::made_up_inputs(session.interface(), 1, {-1, 2}));
}

std::string save(const ir::Model& model, const std::string& path) {
  make_folders(path);
  formats::write_package(model, path);
  return path;
}

double largest_magnitude(std::span<const double> values) {
  return std::transform_reduce(
      values.begin(), values.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [](double value) { return std::abs(value); });
}

TEST(Properties, WhatIsWrittenReadsBackToTheSameResultsAndTheSameBytes) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const TempFolder folder;
    const ir::Model model = random_model(seed, seed % 2 == 0 ? DType::fp16 : DType::fp32);
    const ir::Model read = formats::read_model(save(model, folder / "a"));
    EXPECT_TRUE(bits_of(run(read)) == bits_of(run(model)));
    save(read, folder / "b");
    // Its identifiers are a digest of the specification and of the weights.
    EXPECT_EQ(folder.read("a/Manifest.json"), folder.read("b/Manifest.json"));
  }
}

TEST(Properties, FusingChangesNoMoreThanRoundingAndThreadsChangeNothing) {
  for (uint32_t seed = 0; seed < 3 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const ir::Model model = random_model(seed, DType::fp32);
    const Features fused = run(model);
    EXPECT_TRUE(bits_of(run(model, {.threads = 3})) == bits_of(fused));

    const std::vector<double> found = elements(fused.begin()->second);
    const std::vector<double> expected =
        elements(run(model, {.threads = 1, .precision = Precision::strict}).begin()->second);
    ASSERT_EQ(found.size(), expected.size());
    const double tolerance = 1e-5 * (1 + largest_magnitude(expected));
    for (size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], tolerance) << i;
  }
}

class OneSample : public SampleSource {
 public:
  explicit OneSample(const Tensor& x) : sample_(Sample{"sample", {{"x", x}}}) {}
  std::optional<Sample> next() override { return std::exchange(sample_, std::nullopt); }

 private:
  std::optional<Sample> sample_;
};

// With half a step of error in each input and each weight, a term x * w is off by at most
// |x| * dw + |w| * dx + dx * dw.
class ListedSamples : public SampleSource {
 public:
  explicit ListedSamples(std::vector<Sample> samples) : samples_(std::move(samples)) {}
  std::optional<Sample> next() override {
    return next_ < samples_.size() ? std::optional(samples_[next_++]) : std::nullopt;
  }

 private:
  std::vector<Sample> samples_;
  size_t next_ = 0;
};

TEST(Properties, CalibrationCountsAndFailsAlikeOnAnyThreads) {
  TestModel m;
  const ir::ValueId x = m->input("x", {DType::fp32, {4, 50}});
  const ir::ValueId y = m->op("tanh", {{"x", {x}}});
  const ir::Model model = m.finish({y});
  std::vector<Sample> samples;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    samples.push_back(
        {std::to_string(seed), {{"x", random_tensor(DType::fp32, {4, 50}, seed + 1)}}});
  }
  const auto calibrate = [&](int threads) {
    ListedSamples source(samples);
    const auto watch = [y](const ir::Function&) { return std::vector{y}; };
    return analysis::calibrate(model, source, {on_cpu({.threads = threads}), watch, {true}})
        .statistics.at("")
        .at(y);
  };
  const analysis::TensorStatistics alone = calibrate(1);
  const analysis::TensorStatistics together = calibrate(3);
  EXPECT_EQ(together.elements, kSeeds * 200);
  EXPECT_EQ(together.range.high, alone.range.high);
  EXPECT_EQ(together.histogram.value().bins(), alone.histogram.value().bins());

  for (const size_t bad : {19, 20}) samples[bad].inputs["x"] = Tensor(DType::fp32, {3});
  for (const int threads : {1, 3}) {
    EXPECT_TRUE(throws(ErrorCode::bad_data, {"19", "has the shape"}, [&] { calibrate(threads); }));
  }
}

TEST(Properties, AQuantizedLayerStaysWithinHalfAStepOfEachOperand) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const int64_t rows = 1 + seed % 7;
    const int64_t terms = 1 + seed * 13 % 70;
    const int64_t outputs = 1 + seed * 7 % 37;
    Tensor x = random_tensor(DType::fp32, {rows, terms}, seed);
    for (float& value : x.mutable_values<float>()) {
      value =
          std::ldexp(value + 0.5F * static_cast<float>(seed % 4), static_cast<int>(seed % 21) - 10);
    }
    const Tensor weight = random_tensor(DType::fp32, {outputs, terms}, kSeeds + seed);
    TestModel model;
    const ir::ValueId y = model->op("linear", {{"x", {model->input("x", {DType::fp32, x.shape()})}},
                                               {"weight", {model->constant(weight)}}});
    const TempFolder folder;
    OneSample sample(x);
    const QuantizeReport report =
        quantize(save(model.finish({y}), folder / "a.mlpackage"), &sample, folder / "b.mlpackage",
                 {.method = RangeMethod::minmax, .threads = 1, .check = false});
    ASSERT_EQ(report.int8_share, 1.0);
    const std::vector<double> found =
        elements(Model(folder / "b.mlpackage", {.threads = 1}).predict({{"x", x}}).begin()->second);

    const std::vector<double> xs = elements(x);
    const std::vector<double> ws = elements(weight);
    const auto [low, high] = std::minmax_element(xs.begin(), xs.end());
    // Rounding the zero point can cost a range one of its 255 steps.
    const double dx = (std::max(*high, 0.0) - std::min(*low, 0.0)) / 254 / 2;
    for (int64_t i = 0; i < rows * outputs; ++i) {
      const std::span row = std::span(xs).subspan(i / outputs * terms, terms);
      const std::span channel = std::span(ws).subspan(i % outputs * terms, terms);
      const double dw = largest_magnitude(channel) / 127 / 2;
      double exact = 0;
      double bound = 0;
      for (int64_t k = 0; k < terms; ++k) {
        exact += row[k] * channel[k];
        bound += std::abs(row[k]) * dw + std::abs(channel[k]) * dx + dx * dw;
      }
      ASSERT_NEAR(found[i], exact, bound) << i;
    }
  }
}

}  // namespace
}  // namespace russet::test
