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
  const std::vector samples = {sample(1, 3), sample(2, -900), sample(3, INFINITY),
                               sample(4, 1e-41F)};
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

}  // namespace
}  // namespace russet::test
