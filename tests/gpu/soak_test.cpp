// Loops that must not creep. RUSSET_SOAK=long runs them at full length.

#include <cstdlib>

#include "gpu/both_sides.h"
#include "gpu/models.h"
#include "gpu/watched_vulkan.h"
#include "support/resident.h"

namespace russet::test {
namespace {

class GpuSoak : public testing::Test {
 protected:
  /// Does all the runs twice, and expects the second time to end as the first did. Returns the
  /// calls to Vulkan in a run of the second.
  static int64_t expect_flat(int brief, int full, int64_t slack_kib, FunctionRef<void(int)> body) {
    const int runs = std::getenv("RUSSET_SOAK") != nullptr ? full : brief;
    for (int i = 0; i < runs; ++i) body(i);
    const WatchedVulkan::Usage usage = WatchedVulkan::usage();
    const int64_t calls = WatchedVulkan::calls;
    const int64_t resident = resident_kib();
    for (int i = 0; i < runs; ++i) body(i);
    EXPECT_EQ(WatchedVulkan::usage(), usage);
    RecordProperty("resident_growth_kib", std::to_string(resident_kib() - resident));
    EXPECT_LE(resident_kib(), resident + slack_kib);
    return (WatchedVulkan::calls - calls) / runs;
  }

  static Features rows(int count) { return {{"x", random_tensor(DType::fp32, {1, count, 8})}}; }

  const ir::Model model_ = small_classifier();

 private:
  const WatchedVulkan vulkan_;
};

TEST_F(GpuSoak, Runs) {
  const runtime::Session session(model_, on_gpu());
  const Features inputs = rows(2);
  const int64_t calls = expect_flat(3000, 100'000, 64, [&](int) { session.run(inputs); });
  EXPECT_EQ(calls, 1) << "a run only submits";
}

TEST_F(GpuSoak, ChangingShapes) {
  const runtime::Session session(model_, on_gpu());
  const int64_t calls = expect_flat(700, 1000, 2048, [&](int i) {
    session.run({{"x", random_tensor(DType::fp32, {1 + i % 25, 1 + i / 25, 8})}});
  });
  EXPECT_GT(calls, 1) << "old plans are dropped, and so must be made again";
}

TEST_F(GpuSoak, LoadsAndCloses) {
  expect_flat(100, 1000, 256, [&](int) { runtime::Session(model_, on_gpu()).run(rows(2)); });
}

}  // namespace
}  // namespace russet::test
