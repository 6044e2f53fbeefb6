#include <numeric>

#include "analysis/statistics.h"
#include "gpu/both_sides.h"
#include "support/expect_error.h"

namespace russet::test {
namespace {

/// Notes whether it has been given summaries alone.
class SummaryObserver : public analysis::StatisticsObserver {
 public:
  using StatisticsObserver::StatisticsObserver;

  void observe(const ir::Function& function, ir::ValueId value, const TensorView& tensor) override {
    has_seen_elements = true;
    StatisticsObserver::observe(function, value, tensor);
  }

  bool has_seen_elements = false;
};

class GpuCalibration : public testing::Test {
 protected:
  GpuCalibration() {
    TestModel m;
    const ir::ValueId x = m->input("x", {DType::fp32, shape_});
    const ir::ValueId turned =
        m->op("transpose", {{"x", {x}}, {"perm", {m->integers({2, 1, 0})}}}, "turned");
    const ir::ValueId positive = m->op("relu", {{"x", {turned}}});
    axes_ = {{turned, 1}, {positive, 2}};
    model_ = m.finish({m->op("reduce_sum", {{"x", {positive}}})});
  }

  analysis::FunctionStatistics gather(runtime::SessionOptions options,
                                      const std::vector<Tensor>& samples, bool expects_elements) {
    analysis::Statistics statistics;
    SummaryObserver observer(model_, statistics,
                             {true, [&](const ir::Function&) { return axes_; }});
    options.summarize = [&](const ir::Function& function, ir::ValueId id) {
      return observer.summary_of(function, id);
    };
    const runtime::Session session(model_, options, [&](const ir::Function&) {
      return std::vector{axes_.begin()->first, axes_.rbegin()->first};
    });
    for (const Tensor& x : samples) session.run({{"x", x}}, {.observer = &observer});
    EXPECT_EQ(observer.has_seen_elements, expects_elements);
    return statistics.begin()->second;
  }

  Tensor sample(uint32_t seed, float outlier) const {
    Tensor x = random_tensor(DType::fp32, shape_, seed);
    x.mutable_values<float>()[seed] = outlier;
    return x;
  }

 private:
  const Shape shape_{7, 5, 2100};
  analysis::ChannelAxes axes_;
  ir::Model model_;
};

TEST_F(GpuCalibration, SummariesGiveTheProcessorsStatisticsExactly) {
  // The subnormal is negative, since Vulkan lets a device's relu flush a positive one to zero.
  const std::vector samples = {sample(1, 3), sample(2, -900), sample(3, INFINITY),
                               sample(4, -1e-41F)};
  const analysis::FunctionStatistics found = gather(on_gpu(), samples, false);
  const analysis::FunctionStatistics expected = gather(on_cpu(), samples, true);
  ASSERT_EQ(expected.size(), 2);
  const auto ends = [](const analysis::Range& range) { return std::pair(range.low, range.high); };
  for (const auto& [id, wanted] : expected) {
    const analysis::TensorStatistics& got = found.at(id);
    EXPECT_EQ(ends(got.range), ends(wanted.range));
    EXPECT_EQ(std::tie(got.has_infinity, got.observations, got.elements),
              std::tie(wanted.has_infinity, wanted.observations, wanted.elements));
    EXPECT_EQ(got.histogram->zeros(), wanted.histogram->zeros());
    EXPECT_TRUE(got.histogram->bins() == wanted.histogram->bins());
    EXPECT_EQ(std::tie(got.channels->rows, got.channels->top),
              std::tie(wanted.channels->rows, wanted.channels->top));
    EXPECT_TRUE(got.channels->counts == wanted.channels->counts);
    EXPECT_TRUE(std::ranges::equal(got.channels->ranges, wanted.channels->ranges, {}, ends, ends));
  }
}

TEST_F(GpuCalibration, NanIsAnErrorThatNamesTheTensor) {
  EXPECT_TRUE(throws(ErrorCode::bad_data, {"'turned' holds NaN"},
                     [&] { gather(on_gpu(), {sample(1, NAN)}, false); }));
}

/// Of the columns of two row-major matrices, by the definition.
std::vector<double> outer_sum_of(const Tensor& left, const Tensor& right) {
  const int64_t count = left.shape()[1];
  std::vector<double> sums;
  for (int64_t row = 0; row < left.shape()[0]; ++row) {
    const std::span<const float> x = left.values<float>().subspan(row * count, count);
    for (int64_t column = 0; column < right.shape()[0]; ++column) {
      sums.push_back(
          std::inner_product(x.begin(), x.end(), &right.values<float>()[column * count], 0.0));
    }
  }
  return sums;
}

void expect_sum(const backend::OuterSum& sum, const std::vector<double>& once, int times) {
  std::vector<float> found(once.size(), 1);
  sum.add_to(found);
  for (size_t i = 0; i < once.size(); ++i) ASSERT_NEAR(found[i], 1 + times * once[i], 1e-2) << i;
}

TEST(GpuOuterSums, TakeVectorsFromTheHost) {
  const Tensor left = random_tensor(DType::fp32, {70, 600}, 1);
  const Tensor right = random_tensor(DType::fp32, {9, 600}, 2);
  const std::unique_ptr<backend::OuterSum> sum = on_gpu().backend->make_outer_sum(70, 9);
  for (int i = 0; i < 2; ++i) sum->add(left.view(), right.view());
  expect_sum(*sum, outer_sum_of(left, right), 2);
  EXPECT_EQ(on_gpu().backend->make_outer_sum(1 << 16, 1 << 16), nullptr);
}

TEST(GpuOuterSums, TakeVectorsThatNeverLeaveTheDevice) {
  TestModel m;
  const Tensor x = random_tensor(DType::fp32, {5, 4200});
  const ir::ValueId rows = m->op("transpose", {{"x", {m->input("x", {x.dtype(), x.shape()})}},
                                               {"perm", {m->integers({1, 0})}}});
  const ir::Model model = m.finish({m->op("reduce_sum", {{"x", {rows}}})});
  runtime::SessionOptions options = on_gpu();
  const std::unique_ptr<backend::OuterSum> sum = options.backend->make_outer_sum(5, 5);
  options.summarize = [&](const ir::Function&, ir::ValueId) {
    return backend::SummaryRequest{.squares = {{-1, sum.get()}}};
  };
  analysis::Statistics statistics;
  SummaryObserver observer(model, statistics, {});
  const runtime::Session session(model, options,
                                 [&](const ir::Function&) { return std::vector{rows}; });
  for (int i = 0; i < 2; ++i) session.run({{"x", x}}, {.observer = &observer});
  EXPECT_FALSE(observer.has_seen_elements);
  expect_sum(*sum, outer_sum_of(x, x), 2);
}

}  // namespace
}  // namespace russet::test
