// A program that was written for the first release. It fills options by position too, since that
// breaks if a field is put between others.

#include <gtest/gtest.h>

#include "russet/russet.h"
#include "support/example.h"
#include "support/temp_folder.h"

namespace {

using namespace russet;
using test::kDigits;

constexpr const char* kData = "examples/digits/calibration.npz";
constexpr const char* kStats = "tests/released/digits.stats";
constexpr const char* kQuantized = "tests/released/digits-int8.mlpackage";

/// The first few samples of another source.
class FirstSamples : public SampleSource {
 public:
  void prepare(const Interface& interface) override { source_->prepare(interface); }
  std::optional<int64_t> size() const override { return 4; }
  std::optional<Sample> next() override { return taken_++ < 4 ? source_->next() : std::nullopt; }

 private:
  std::unique_ptr<SampleSource> source_ = open_samples(kData, ImageOptions{Resize::none, {}, {}});
  int taken_ = 0;
};

double agreement(const std::string& model) {
  FirstSamples samples;
  const CompareReport report = compare(kDigits, model, samples, {ModelOptions{1}, 5.0, false});
  EXPECT_TRUE(report.passed) << verdict(report);
  return report.outputs.at(0).top1_agreement.value_or(0);
}

TEST(FirstRelease, RunsAModel) {
  const Model model(kQuantized, ModelOptions{1, "", Precision::strict, 0, false});
  FirstSamples samples;
  samples.prepare(model.interface());
  const Sample sample = samples.next().value();
  State state = model.make_state();
  const int64_t digit = std::get<int64_t>(model.predict(sample.inputs, &state).at("digit"));
  EXPECT_EQ(digit, std::get<int64_t>(Model(kDigits).predict(sample.inputs).at("digit")));

  int seen = 0;
  const RunReport report = run(
      kQuantized, samples, {{}, "", false, [&](const Sample&, const Features&) { ++seen; }, {}});
  EXPECT_EQ(report.samples, 3);
  EXPECT_EQ(seen, 3);
  EXPECT_EQ(bench(kQuantized, nullptr, {{}, 2, true, {}}).runs, 2);
}

TEST(FirstRelease, QuantizesFromStoredStatisticsAndAConfig) {
  const test::TempFolder folder;
  FirstSamples samples;
  EXPECT_EQ(calibrate(kDigits, samples, folder / "new", {{}, "", false, 1, "", false, {}}).samples,
            4);
  EXPECT_EQ(merge_statistics({kStats, folder / "new"}, folder / "all", true).samples, 132);

  const QuantizeSettings settings{
      false, QuantizeMode::symmetric, DType::int8, Granularity::channel, 0, 2048};
  const QuantizeOptions options{WeightFormat::int8,
                                ActivationFormat::int8,
                                RangeMethod::entropy,
                                99.999,
                                false,
                                false,
                                true,
                                false,
                                {folder / "all"},
                                std::nullopt,
                                {},
                                0,
                                SettingsByOp{settings, {}, {}},
                                {},
                                Granularity::automatic,
                                0,
                                WeightRounding::nearest,
                                "tests/released/quantize.yaml",
                                1,
                                "",
                                false,
                                true,
                                [](const Progress&) { return true; }};
  const QuantizeReport report = quantize(kDigits, nullptr, folder / "a.mlpackage", options);
  EXPECT_EQ(report.samples, 132);
  EXPECT_TRUE(report.ops.at(0).weights_quantized);
  EXPECT_EQ(agreement(folder / "a.mlpackage"), 1);
}

TEST(FirstRelease, Compresses) {
  const test::TempFolder folder;
  const CompressOptions options{false,
                                true,
                                Pruning{0.1, 1, 0, 0, ChannelAxis::automatic, 0, 0},
                                Palettization{6, 0, PaletteMethod::kmeans, {}},
                                WeightFormat::none,
                                Granularity::automatic,
                                0,
                                "",
                                1,
                                false,
                                {}};
  const CompressReport report = compress(kDigits, folder / "a.mlpackage", options);
  EXPECT_LT(report.bytes_after, report.bytes_before);
  EXPECT_EQ(agreement(folder / "a.mlpackage"), 1);
  compress(kDigits, folder / "b.mlpackage", {.config = "tests/released/compress.yaml"});
  EXPECT_EQ(agreement(folder / "b.mlpackage"), 1);
}

TEST(FirstRelease, InspectsChecksAndFixes) {
  const test::TempFolder folder;
  EXPECT_EQ(inspect(kQuantized).minimum_os, "iOS17");
  EXPECT_NE(inspect_mil(kQuantized).find("dequantize"), std::string::npos);
  const CheckReport report = check(kQuantized, nullptr, {"iOS15", {}, Level::error, 1, "", {}});
  EXPECT_FALSE(report.passed);
  EXPECT_EQ(to_string(report.findings.at(0).severity), "will not load");
  EXPECT_NE(to_json(report).find("\"version\": 1"), std::string::npos);
  EXPECT_TRUE(fix(kDigits, nullptr, folder / "a.mlpackage", {{}, Confidence::high, false}).passed);
  EXPECT_EQ(extract("tests/formats/files/dense.pte", folder / "parts", {false, {}}).size(), 1U);
}

TEST(FirstRelease, UsesTheCacheAndCatchesErrors) {
  const test::TempFolder folder;
  const Cache cache(CacheOptions{folder / "cache", 1 << 20});
  cache.store("key", "label", [](const CacheDraft& draft) { draft.write("file", "contents"); });
  EXPECT_EQ(cache.find("key").value().map("file").size(), 8U);
  EXPECT_GT(get_limit(Limit::ops), 0);
  EXPECT_FALSE(version().empty());
  try {
    prepare(folder / "missing.mlpackage", nullptr, PrepareOptions{{}, {}});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::bad_argument);
  }
}

}  // namespace
