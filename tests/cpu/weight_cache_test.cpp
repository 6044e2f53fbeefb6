#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <random>

#include "base/paths.h"
#include "ir/fingerprint.h"
#include "runtime/session.h"
#include "support/each_target.h"
#include "support/faults.h"
#include "support/sessions.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

namespace russet::cpu {
namespace {

using runtime::Session;
using test::TestModel;

constexpr int64_t kCount = int64_t{1} << 20U;
constexpr int64_t kEntryBytes = 4 * kCount;

/// y = x * w, where w is fp16 and must be widened.
struct Scaling {
  explicit Scaling(uint32_t seed, int64_t count = kCount, DType dtype = DType::fp16)
      : weight(test::random_tensor(dtype, {count}, seed)), expected(weight.as(DType::fp32)) {
    TestModel m;
    const auto x = m->input("x", {dtype, {1}});
    model = m.finish({m->op("mul", {{"x", {x}}, {"y", {m->constant(weight)}}}, "y")});
  }

  /// Throws unless the session gives w for x = 1.
  void check(const Session& session) const {
    const Features outputs = session.run({{"x", Tensor::of<float>({1}, {1})}});
    const auto found = std::get<Tensor>(outputs.at("y")).bytes();
    if (found.size() != expected.bytes().size() ||
        std::memcmp(found.data(), expected.bytes().data(), found.size()) != 0) {
      throw std::logic_error("the output is wrong");
    }
  }

  Tensor weight;
  Tensor expected;
  ir::Model model;
};

class WeightCacheTest : public testing::Test {
 protected:
  Session load(const Scaling& scaling, Precision precision = Precision::typed) {
    const backend::Caching caching{
        options_, [&](const Error& error) { failures_.emplace_back(error.what()); }};
    runtime::SessionOptions options = test::on_cpu({.threads = 1, .precision = precision});
    options.caching = caching;
    return {scaling.model, options};
  }

  /// Loads and runs the model, and says whether it mapped an entry.
  bool hits(const Scaling& scaling, Precision precision = Precision::typed) {
    bool mapped = false;
    const test::Interception watching([&](std::string_view call, const std::string&) {
      mapped = mapped || call == "mmap";
      return 0;
    });
    scaling.check(load(scaling, precision));
    return mapped;
  }

  const test::TempFolder folder_;
  CacheOptions options_ = {folder_ / "cache"};
  std::vector<std::string> failures_;
};

TEST_F(WeightCacheTest, ALaterSessionMapsTheEntryAndHoldsIt) {
  const Scaling scaling(1);
  EXPECT_FALSE(hits(scaling));
  EXPECT_TRUE(hits(scaling));
  {
    const Session session = load(scaling);
    scaling.check(session);
    EXPECT_EQ(Cache(options_).clear().entries.size(), 1U);
    remove_tree(options_.folder);
    scaling.check(session);
  }
  EXPECT_EQ(failures_.size(), 0U);
}

TEST_F(WeightCacheTest, LeavesTheDiskAloneForWeightsThatAreFewOrUsedInPlace) {
  for (const Scaling& scaling : {Scaling(1, kCount / 2), Scaling(1, 2 * kCount, DType::fp32)}) {
    scaling.check(load(scaling));
    EXPECT_EQ(folder_.list().size(), 0U);
  }
}

TEST_F(WeightCacheTest, EachModelPrecisionAndInstructionSetHasItsOwnEntry) {
  const Scaling scaling(1);
  test::for_each_target([&] { EXPECT_FALSE(hits(scaling)); });
  EXPECT_TRUE(hits(scaling));
  EXPECT_FALSE(hits(scaling, Precision::fp32));
  EXPECT_FALSE(hits(Scaling(2)));
}

TEST(Fingerprint, CoversTheGraphAsWellAsTheWeights) {
  const ir::Function function = std::get<ir::Program>(Scaling(1, 4).model.body).functions[0];
  const auto differs = [&](FunctionRef<void(ir::Function&)> edit) {
    ir::Function edited = function;
    edit(edited);
    return ir::fingerprint(edited) != ir::fingerprint(function);
  };
  EXPECT_FALSE(differs([](ir::Function&) {}));
  EXPECT_TRUE(differs([](ir::Function& f) { f.opset = ir::Opset::ios16; }));
  EXPECT_TRUE(differs([](ir::Function& f) { f.values.back().type.dtype = DType::fp32; }));
  EXPECT_TRUE(differs([](ir::Function& f) { f.body.operations.back().type = "add"; }));
  EXPECT_TRUE(differs([](ir::Function& f) { f.body.operations.back().set_input("y", 0); }));
}

TEST_F(WeightCacheTest, StoresNothingIfTheWeightsChangeWhileTheyArePrepared) {
  Scaling scaling(1);
  const Session session = load(scaling);
  // Progress is reported both before the key is made and after, so each call writes a new value.
  uint16_t bits = 0x4000;
  const ProgressCallback overwrite = [&](const Progress&) {
    scaling.weight.mutable_values<Half>()[0] = {bits++};
    return true;
  };
  session.run({{"x", Tensor::of<float>({1}, {1})}}, {.progress = &overwrite});
  EXPECT_EQ(failures_,
            std::vector<std::string>{"test.mlpackage: it changed while it was prepared"});
  EXPECT_EQ(Cache(options_).info().bytes, 0);
}

TEST_F(WeightCacheTest, NoFailureOfTheDiskFailsARun) {
  const Scaling scaling(1);
  for (const int error : {ENOSPC, EIO, EROFS}) {
    for (const std::string_view failing :
         {"lstat", "open", "mkdir", "flock", "write", "read", "fsync", "rename", "mmap"}) {
      remove_tree(options_.folder);
      failures_.clear();
      const test::Interception broken(
          [&](std::string_view call, const std::string&) { return call == failing ? error : 0; });
      scaling.check(load(scaling));
      if (failing == "mmap") scaling.check(load(scaling));
      EXPECT_EQ(failures_.size(), 1U) << failing;
    }
  }
}

// RUSSET_SOAK=long runs this at full length.
TEST_F(WeightCacheTest, EightProcessesLoadEvictAndClearWhileTheyAreKilled) {
  const int kills = std::getenv("RUSSET_SOAK") != nullptr ? 1000 : 40;
  options_.size_limit = 5 * kEntryBytes / 2;
  const Scaling models[] = {Scaling(1), Scaling(2), Scaling(3), Scaling(4)};
  std::minstd_rand random(1);

  // A worker ends only by being killed, or with a wrong output, a failed load or a failed cache.
  // It leaves a mark for each hit and each miss.
  const std::string marks = folder_.write("marks", "");
  const auto work = [&] {
    for (;;) {
      const bool hit = hits(models[random() % std::size(models)]);
      if (!failures_.empty()) throw std::logic_error(failures_[0]);
      std::FILE* file = std::fopen(marks.c_str(), "a");
      std::fputc(hit ? 'h' : 'm', file);
      std::fclose(file);
      if (random() % 16 == 0) Cache(options_).clear();
    }
  };
  std::optional<test::Child> workers[8];
  const auto start = [&](std::optional<test::Child>& worker) {
    random.discard(1);
    worker.emplace([&] {
      random.seed(random() ^ ::getpid());
      work();
    });
  };
  for (auto& worker : workers) start(worker);
  // The pace follows the workers', so that they get somewhere on a slow machine too.
  for (int kill = 0; kill < kills; ++kill) {
    const int64_t loads = size_on_disk(marks);
    for (int naps = 0; naps < 1000 && size_on_disk(marks) == loads; ++naps) ::usleep(2000);
    ::usleep(random() % 5000);
    auto& victim = workers[random() % std::size(workers)];
    ASSERT_EQ(victim->kill(), "signal 9");
    start(victim);
  }
  for (auto& worker : workers) EXPECT_EQ(worker->kill(), "signal 9");

  const std::string marked = folder_.read("marks");
  const int64_t hit_count = std::count(marked.begin(), marked.end(), 'h');
  RecordProperty("loads", std::to_string(marked.size()));
  RecordProperty("hits", std::to_string(hit_count));
  EXPECT_GT(hit_count, 0);
  EXPECT_LT(hit_count, std::ssize(marked));

  hits(models[0]);
  EXPECT_EQ(folder_.list("cache/russet-v1/staging").size(), 0U);
  EXPECT_LE(size_on_disk(options_.folder), options_.size_limit);
}

}  // namespace
}  // namespace russet::cpu
