#include "analysis/layer_comparer.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/sessions.h"
#include "support/test_model.h"

namespace russet::analysis {
namespace {

/// x * first, then that * second, with a reshape between.
ir::Model two_products(float first, float second) {
  test::TestModel m;
  const auto times = [&](ir::ValueId x, float factor, const char* name) {
    return m->op("mul", {{"x", {x}}, {"y", {m->real(factor, DType::fp32)}}}, name);
  };
  const ir::ValueId hidden = times(m->input("x", {DType::fp32, {2, 3}}), first, "first");
  const ir::ValueId flat = m->op("reshape", {{"x", {hidden}}, {"shape", {m->integers({6})}}});
  return m.finish({times(flat, second, "second")});
}

std::vector<LayerComparison> compare_products(LayerComparer::Detail detail) {
  const ir::Model a = two_products(1, 1);
  const ir::Model b = two_products(1.1F, 1.01F);
  LayerComparer comparer(a, b, test::on_cpu({.threads = 1}), detail);
  for (uint32_t seed = 1; seed <= 2; ++seed) {
    comparer.add({.inputs = {{"x", test::random_tensor(DType::fp32, {2, 3}, seed)}}});
  }
  return comparer.layers();
}

double snr_of(const std::optional<LayerError>& error) { return error ? error->distance.snr : NAN; }

TEST(LayerComparer, TellsALayersOwnErrorFromWhatItInherits) {
  const std::vector<LayerComparison> layers = compare_products(LayerComparer::Detail::all);
  ASSERT_EQ(layers.size(), 2U);
  EXPECT_EQ(layers[0].name, "first");
  EXPECT_NEAR(snr_of(layers[0].alone), 20, 0.01);
  EXPECT_NEAR(snr_of(layers[0].accumulated), 20, 0.01);
  EXPECT_NEAR(snr_of(layers[1].alone), 40, 0.01);
  EXPECT_NEAR(snr_of(layers[1].accumulated), -20 * std::log10(1.1 * 1.01 - 1), 0.01);
}

TEST(LayerComparer, CanMeasureLayersAloneAndNothingElse) {
  const std::vector<LayerComparison> layers = compare_products(LayerComparer::Detail::alone);
  ASSERT_EQ(layers.size(), 2U);
  EXPECT_NEAR(snr_of(layers[1].alone), 40, 0.01);
  EXPECT_FALSE(layers[1].accumulated);
  EXPECT_TRUE(layers[1].distributions.empty());
}

}  // namespace
}  // namespace russet::analysis
