#include "russet/quantize.h"

#include <gtest/gtest.h>

#include <string>

#include "russet/model.h"
#include "support/example.h"
#include "support/temp_folder.h"

namespace russet {
namespace {

using test::kDigits;

TEST(Quantize, KeepsTheLabelsOfATrainedModel) {
  const test::TempFolder folder;
  const std::string output = folder / "int8.mlpackage";
  const auto calibration = open_samples("examples/digits/calibration.npz");
  const QuantizeReport report = quantize(kDigits, calibration.get(), output);
  EXPECT_NEAR(report.int8_share.value_or(0), 0.9995, 1e-4);  // All but the last, small layer.
  EXPECT_LT(report.bytes_after, report.bytes_before);

  const Model before(kDigits);
  const Model after(output);
  const auto samples = open_samples("examples/digits/test.npz");
  samples->prepare(before.interface());
  int all = 0;
  int same = 0;
  for (; const std::optional<Sample> sample = samples->next(); ++all) {
    const auto label = [&](const Model& model) {
      return std::get<int64_t>(model.predict(sample->inputs).at("digit"));
    };
    same += label(before) == label(after) ? 1 : 0;
  }
  EXPECT_GT(same, 0.98 * all);
}

}  // namespace
}  // namespace russet
