#include "runtime/suppression_stage.h"

#include <gtest/gtest.h>

#include <limits>

#include "support/expect_error.h"

namespace russet::runtime {
namespace {

using Floats = std::vector<float>;

/// Boxes 0, 1 and 2 overlap with an IoU of 0.6 or more. Box 2 is of another class; 3 stands apart.
class SuppressionStage : public testing::Test {
 protected:
  /// The rows of an output, end to end.
  Floats run(const std::string& output) const {
    const Tensor result = std::get<Tensor>(suppress(stage, declared, inputs).at(output));
    const Tensor floats = result.as(DType::fp32);
    return {floats.values<float>().begin(), floats.values<float>().end()};
  }

  ir::NonMaximumSuppression stage{.iou_threshold = 0.5,
                                  .confidence_threshold = 0.25,
                                  .confidence_input = "scores",
                                  .coordinates_input = "boxes",
                                  .iou_threshold_input = "iou",
                                  .confidence_threshold_input = "least",
                                  .confidence_output = "confidence",
                                  .coordinates_output = "coordinates"};
  Interface declared{
      .outputs = {{.name = "confidence"}, {.name = "coordinates", .dtype = DType::fp64}}};
  Features inputs = {
      {"scores", Tensor::of<float>({4, 2}, {0.5, 0, 0.875, 0.125, 0, 0.75, 0.25, 0})},
      {"boxes", Tensor::of<float>({1, 4, 4}, {2, 2, 4, 4, 3, 2, 4, 4, 3, 2, 4, 4, 9, 9, 1, 1})}};
};

TEST_F(SuppressionStage, KeepsTheBestOfBoxesThatOverlap) {
  EXPECT_EQ(run("confidence"), (Floats{0.875, 0.125, 0.25, 0}));
  EXPECT_EQ(run("coordinates"), (Floats{3, 2, 4, 4, 9, 9, 1, 1}));
  EXPECT_EQ(std::get<Tensor>(suppress(stage, declared, inputs).at("coordinates")).dtype(),
            DType::fp64);
}

TEST_F(SuppressionStage, CanKeepClassesApart) {
  stage.per_class = true;
  EXPECT_EQ(run("confidence"), (Floats{0.875, 0.125, 0, 0.75, 0.25, 0}));
}

TEST_F(SuppressionStage, InputsOverrideTheThresholds) {
  inputs["iou"] = 1.0;
  inputs["least"] = Tensor::of<float>({1}, {0.5});
  EXPECT_EQ(run("confidence"), (Floats{0.875, 0.125, 0, 0.75, 0.5, 0}));
  inputs["least"] = int64_t{1};
  EXPECT_EQ(run("confidence"), Floats());
}

TEST_F(SuppressionStage, EitherOutputMayLimitTheRows) {
  declared.outputs[1].shape = {3, 4};
  EXPECT_EQ(run("confidence"), (Floats{0.875, 0.125, 0.25, 0, 0, 0}));
  declared.outputs[1].size_ranges = {{0, 1}, {4, 4}};
  EXPECT_EQ(run("confidence"), (Floats{0.875, 0.125}));
  declared.outputs[1] = {.name = "coordinates", .enumerated_shapes = {{9, 4}, {1, 4}, {4, 4}}};
  EXPECT_EQ(run("confidence").size(), 4 * 2);
  declared.outputs[0].shape = {5, 2};
  EXPECT_TRUE(
      test::throws(ErrorCode::bad_model, {"different numbers"}, [&] { run("confidence"); }));
}

TEST_F(SuppressionStage, BoxesOfNegativeSizeOverlapNothing) {
  inputs["boxes"] =
      Tensor::of<float>({4, 4}, {2, 2, 4, 4, 2, 2, -4, -4, 2, 2, -4, -4, 2, 2, 4, -4});
  EXPECT_EQ(run("confidence").size(), 4 * 2);
}

TEST_F(SuppressionStage, PassesOverNaNScores) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  inputs["scores"] = Tensor::of<float>({4, 2}, {kNaN, 0.5, kNaN, kNaN, 0, 0, 0, 0});
  EXPECT_EQ(run("coordinates"), (Floats{2, 2, 4, 4}));
}

TEST_F(SuppressionStage, RefusesInputsThatDoNotFit) {
  const auto refused = [&](std::string_view part) {
    return test::throws(ErrorCode::bad_data, {part}, [&] { run("confidence"); });
  };
  inputs["iou"] = std::string("half");
  EXPECT_TRUE(refused("'iou' must be one number"));
  inputs["boxes"] = Tensor(DType::fp32, {3, 4});
  EXPECT_TRUE(refused("[4, 4]"));
  inputs["boxes"] = Tensor(DType::fp32, {2, 4, 4});
  EXPECT_TRUE(refused("one row for each box"));
  inputs.erase("scores");
  EXPECT_TRUE(refused("'scores'"));
}

}  // namespace
}  // namespace russet::runtime
