#include "base/heartbeat.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/thread_pool.h"
#include "russet/error.h"

namespace russet {
namespace {

TEST(Heartbeat, RepeatsTheLatestReportInsideALongJobAndStopsIt) {
  for (const int threads : {1, 2}) {
    std::vector<std::pair<std::string, int64_t>> heard;
    ProgressCallback callback = [&](const Progress& progress) {
      heard.emplace_back(progress.stage, progress.done);
      return heard.size() < 2;
    };
    const Heartbeat heartbeat(callback);
    EXPECT_TRUE(callback({"working", 7}));
    const auto nap = [](int64_t, int) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    EXPECT_THROW(ThreadPool(threads).run(20000, nap), Error);
    EXPECT_FALSE(callback({"saving"}));
    EXPECT_EQ(heard, (decltype(heard){{"working", 7}, {"working", 7}}));
  }
}

}  // namespace
}  // namespace russet
