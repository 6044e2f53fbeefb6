#include "russet/compress.h"

#include <gtest/gtest.h>

#include <string>

#include "base/paths.h"
#include "russet/internal/reports.h"
#include "russet/model.h"
#include "support/example.h"
#include "support/temp_folder.h"

namespace russet {
namespace {

using test::kDigits;

int64_t top_digit(const Model& model, const Sample& sample) {
  return std::get<int64_t>(model.predict(sample.inputs).at("digit"));
}

void expect_same_labels(const std::string& path) {
  const Model before(kDigits);
  const Model after(path);
  const auto samples = open_samples("examples/digits/test.npz");
  samples->prepare(before.interface());
  int same = 0;
  for (int i = 0; i < 20; ++i) {
    const Sample sample = samples->next().value();
    same += top_digit(before, sample) == top_digit(after, sample) ? 1 : 0;
  }
  EXPECT_GE(same, 19);
}

TEST(Compress, KeepsTheLabelsOfATrainedModelThroughAJointFormAndBack) {
  const test::TempFolder folder;
  const std::string small = folder / "small.mlpackage";
  const CompressReport report = compress(kDigits, small,
                                         {.prune = {.fraction = 0.3},
                                          .palettize = {.bits = 3, .group_size = 8},
                                          .weights = WeightFormat::int8});
  EXPECT_LT(report.bytes_after, report.bytes_before / 3);
  expect_same_labels(small);

  const std::string plain = folder / "plain.mlpackage";
  EXPECT_GT(compress(small, plain, {.decompress = true, .fp16 = true}).bytes_after,
            3 * report.bytes_after);
  expect_same_labels(plain);
}

TEST(Compress, GptqBeatsNearestRoundingOnOtherSamples) {
  const test::TempFolder folder;
  const std::string small = folder / "small.mlpackage";
  const auto snr_with = [&](WeightRounding rounding) {
    quantize(kDigits, open_samples("examples/digits/calibration.npz").get(), small,
             {.weights = WeightFormat::int4,
              .activations = ActivationFormat::none,
              .rounding = rounding,
              .force = true});
    const CompareReport report =
        compare(kDigits, small, *open_samples("examples/digits/test.npz"), {.layers = false});
    return snr_of(*worst_output(report));
  };
  const double nearest = snr_with(WeightRounding::nearest);
  EXPECT_GT(snr_with(WeightRounding::automatic), nearest + 1);
  EXPECT_LT(size_on_disk(small), size_on_disk(kDigits) / 2);
  expect_same_labels(small);
}

}  // namespace
}  // namespace russet
