#include "cpu/arena.h"

#include <gtest/gtest.h>

#include <random>

namespace russet::cpu {
namespace {

TEST(Arena, LiveBuffersNeverOverlapAndDeadOnesAreReused) {
  constexpr int kSteps = 500;
  constexpr int kReach = 4;
  constexpr int64_t kLargest = 10000;
  std::seed_seq seed{1};
  std::minstd_rand random(seed);
  Schedule schedule;
  std::vector<BufferId> last_step(kSteps + 1);
  for (BufferId id = 1; id <= kSteps; ++id) {
    const auto bytes = static_cast<int64_t>(1 + random() % kLargest);
    schedule.buffers.push_back({.kind = Buffer::Kind::temporary, .bytes = bytes});
    const auto read = static_cast<BufferId>(id - std::min<size_t>(id, 1 + random() % kReach));
    schedule.steps.push_back({.reads = {read}, .writes = {id}});
    last_step[id] = last_step[read] = id;
  }

  const ArenaLayout arena = lay_out_arena(schedule);
  const auto end = [&](BufferId id) { return arena.offsets[id] + schedule.buffers[id].bytes; };
  for (BufferId a = 1; a <= kSteps; ++a) {
    EXPECT_LE(end(a), arena.bytes);
    for (BufferId b = a + 1; b <= last_step[a]; ++b) {
      EXPECT_TRUE(end(a) <= arena.offsets[b] || end(b) <= arena.offsets[a]) << a << " " << b;
    }
  }
  EXPECT_LT(arena.bytes, kLargest * 2 * (kReach + 1));
}

}  // namespace
}  // namespace russet::cpu
