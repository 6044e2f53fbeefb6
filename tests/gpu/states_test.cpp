#include "base/convert.h"
#include "gpu/both_sides.h"
#include "gpu/models.h"
#include "gpu/watched_vulkan.h"
#include "support/expect_error.h"

namespace russet::test {
namespace {

/// One model on both sides.
class Twins {
 public:
  struct States {
    runtime::States expected;
    runtime::States found;
  };

  explicit Twins(ir::Model model, Precision precision = Precision::typed)
      : model_(std::move(model)),
        cpu(model_, on_cpu({.threads = 1, .precision = precision})),
        gpu(model_, on_gpu(precision)) {}

  States make_states() const { return {cpu.make_states(), gpu.make_states()}; }

  void expect_same_step(const Features& inputs, States& states) const {
    expect_alike(gpu.run(inputs, {.states = &states.found}),
                 cpu.run(inputs, {.states = &states.expected}), 2e-3);
    EXPECT_EQ(elements(states.found.tensors().at("cache")),
              elements(states.expected.tensors().at("cache")));
  }

 private:
  const ir::Model model_;

 public:
  const runtime::Session cpu;
  const runtime::Session gpu;
};

TEST(GpuStates, FollowTheProcessorsWhoeverChangesThem) {
  for (const Precision precision : {Precision::typed, Precision::fp32}) {
    const Twins twins(cached_rows(), precision);
    std::array both = {twins.make_states(), twins.make_states()};
    for (int step = 0; step < 24; ++step) {
      Twins::States& states = both[step / 2 % 2];
      for (runtime::States* side : {&states.expected, &states.found}) {
        if (step == 9) side->fill_with_zeros();
        if (step != 15) continue;
        Tensor& cache = side->edit().at("cache");
        convert(random_tensor(DType::fp16, cache.shape()).view(), cache.mutable_view());
      }
      twins.expect_same_step(row_at(step % 6, step + 1), states);
    }
  }
}

TEST(GpuStates, ARunThatFailsOnceTheDeviceHasWrittenLeavesNoTrace) {
  const Twins twins(cached_rows());
  Twins::States states = twins.make_states();
  twins.expect_same_step(row_at(0, 1), states);
  const backend::Profiler stop = [](const backend::StepTime& step) {
    if (step.site == backend::StepTime::Site::to_host) throw Error(ErrorCode::cancelled, "stop");
  };
  EXPECT_THROW(twins.gpu.run(row_at(1, 2), {.states = &states.found, .profiler = &stop}), Error);
  twins.expect_same_step(row_at(2, 3), states);
  EXPECT_TRUE(throws(ErrorCode::bad_argument, {"slice_update"},
                     [&] { twins.gpu.run(row_at(6, 4), {.states = &states.found}); }));
  twins.expect_same_step(row_at(3, 5), states);
}

TEST(GpuStates, OnePlanServesEveryTokenAndARunOnlySubmitsIt) {
  constexpr int kTokens = 80;
  const WatchedVulkan vulkan;
  const Twins twins(growing_cache(kTokens + 1));
  Twins::States states = twins.make_states();
  twins.expect_same_step(token_at(0), states);
  const int64_t calls = WatchedVulkan::calls;
  for (int position = 1; position < kTokens; ++position)
    twins.expect_same_step(token_at(position), states);
  EXPECT_EQ(WatchedVulkan::calls - calls, kTokens - 1);

  int crossings = 0;
  const backend::Profiler count = [&](const backend::StepTime& step) {
    if (step.site == backend::StepTime::Site::to_device ||
        step.site == backend::StepTime::Site::to_host)
      ++crossings;
  };
  twins.gpu.run(token_at(kTokens), {.states = &states.found, .profiler = &count});
  EXPECT_EQ(crossings, 2);
}

TEST(GpuStates, AMaskMayOutgrowItsRoom) {
  const Twins twins(growing_cache(3000));
  Twins::States states = twins.make_states();
  for (const int position : {1, 1023, 1024, 2999, 5})
    twins.expect_same_step(token_at(position), states);
}

}  // namespace
}  // namespace russet::test
