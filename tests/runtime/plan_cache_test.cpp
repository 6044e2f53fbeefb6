#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/plan_cache.h"

namespace russet::runtime {
namespace {

/// Does nothing, in a given amount of memory.
class Idle : public backend::Executable {
 public:
  explicit Idle(int64_t bytes) : bytes_(bytes) {}
  int64_t scratch_bytes() const override { return 0; }
  int64_t private_bytes() const override { return bytes_; }
  void run(std::byte*, backend::Arguments, const backend::Hooks&) const override {}

 private:
  int64_t bytes_;
};

TEST(PlanCache, EvictsTheLeastRecentlyUsedButKeepsOneForEachSegment) {
  const auto plan_of = [&](int64_t bytes) {
    return std::make_shared<Plan>(std::make_unique<Idle>(bytes));
  };
  PlanCache cache(35000);
  cache.add(0, "other segment", plan_of(10000));
  cache.add(1, "a", plan_of(10000));
  cache.add(1, "b", plan_of(10000));
  EXPECT_NE(cache.find("a"), nullptr);
  cache.add(1, "c", plan_of(10000));
  EXPECT_EQ(cache.find("b"), nullptr);
  EXPECT_NE(cache.find("a"), nullptr);

  cache.add(1, "huge", plan_of(1000000));
  EXPECT_EQ(cache.find("a"), nullptr);
  EXPECT_NE(cache.find("huge"), nullptr);
  EXPECT_NE(cache.find("other segment"), nullptr);
}

}  // namespace
}  // namespace russet::runtime
