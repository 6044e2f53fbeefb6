#include <thread>

#include "data/made_up.h"
#include "gpu/both_sides.h"
#include "gpu/models.h"
#include "support/random_model.h"

namespace russet::test {
namespace {

TEST(GpuNetworks, RandomOnesMatchTheProcessorInEachPrecision) {
  for (uint32_t seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    const ir::Model model = random_model(seed, DType::fp16);
    const Precision precision =
        std::array{Precision::fp32, Precision::typed, Precision::strict}[seed % 3];
    const runtime::Session cpu(model, on_cpu({.threads = 1, .precision = precision}));
    const Features inputs = data::made_up_inputs(cpu.interface(), 1, {-1, 2});
    // A sum in another order may round to the next fp16.
    expect_alike(runtime::Session(model, on_gpu(precision)).run(inputs), cpu.run(inputs),
                 precision == Precision::fp32 ? 1e-5 : 4e-3);
  }
}

TEST(GpuNetworks, StrictRoundsEveryOpAndTypedOnlyTheEndOfAChain) {
  TestModel m;
  const ir::ValueId large = m->real(4096, DType::fp16);
  const ir::ValueId sum =
      m->op("add", {{"x", {m->input("x", {DType::fp16, {1}})}}, {"y", {large}}});
  const ir::ValueId again = m->op("sub", {{"x", {sum}}, {"y", {large}}});
  const auto result = [&](Precision precision) {
    return elements(m.run(again, {{"x", Tensor::of<float>({1}, {1})}},
                          {.precision = precision, .device = "gpu"}))[0];
  };
  EXPECT_EQ(result(Precision::strict), 0);
  EXPECT_EQ(result(Precision::typed), 1);
}

TEST(GpuNetworks, AnOpThatTheDeviceLacksRunsOnTheProcessorBetweenCrossings) {
  TestModel m;
  const ir::ValueId positive = m->op("relu", {{"x", {m->input("x", {DType::fp32, {3, 9}})}}});
  const ir::ValueId sums = m->op("cumsum", {{"x", {positive}}, {"axis", {m->integer(1)}}});
  const ir::Model model = m.finish({m->op("sub", {{"x", {sums}}, {"y", {positive}}})});
  const Features inputs = {{"x", random_tensor(DType::fp32, {3, 9})}};
  using enum backend::StepTime::Site;
  std::vector<backend::StepTime::Site> sites;
  const backend::Profiler profiler = [&](const backend::StepTime& step) {
    if (step.op != nullptr) sites.push_back(step.site);
  };
  expect_alike(runtime::Session(model, on_gpu()).run(inputs, {.profiler = &profiler}),
               runtime::Session(model, on_cpu()).run(inputs), 0);
  EXPECT_EQ(sites,
            (std::vector{to_device, device, to_host, processor, to_device, device, to_host}));
}

TEST(GpuNetworks, VeryLongSumsAreWhole) {
  TestModel m;
  const ir::ValueId x = m->input("x", {DType::fp32, {8, 120'000}});
  const ir::ValueId keys = m->op("reshape", {{"x", {x}}, {"shape", {m->integers({1, -1, 32})}}});
  const ir::ValueId query = m->constant(random_tensor(DType::fp32, {1, 1, 32}));
  const ir::Model model =
      m.finish({m->op("matmul", {{"x", {x}}, {"y", {x}}, {"transpose_y", {m->flag(true)}}}),
                m->op("layer_norm", {{"x", {x}}, {"axes", {m->integers({0, 1})}}}),
                m->op("scaled_dot_product_attention",
                      {{"query", {query}}, {"key", {keys}}, {"value", {keys}}})});
  const Features inputs = {{"x", random_tensor(DType::fp32, {8, 120'000})}};
  expect_alike(runtime::Session(model, on_gpu()).run(inputs),
               runtime::Session(model, on_cpu()).run(inputs), 1e-4);
}

TEST(GpuNetworks, ThreadsShareAModel) {
  const ir::Model model = small_classifier();
  const runtime::Session cpu(model, on_cpu({.threads = 1}));
  const runtime::Session gpu(model, on_gpu());
  const auto work = [&](uint32_t first_seed) {
    for (uint32_t i = 0; i < 40; ++i) {
      const Features inputs = {
          {"x", random_tensor(DType::fp32, {1, 1 + i % 2, 8}, first_seed + i)}};
      expect_alike(gpu.run(inputs), cpu.run(inputs), 1e-5);
    }
  };
  std::thread other(work, 100);
  work(1);
  other.join();
}

}  // namespace
}  // namespace russet::test
