#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>

#include "base/paths.h"
#include "formats/package_writer.h"
#include "russet/model.h"
#include "russet/quantize.h"
#include "support/resident.h"
#include "support/temp_folder.h"
#include "support/test_model.h"

// Loops that must not creep. RUSSET_SOAK=long runs them at full length.

namespace {
std::atomic<int64_t> allocations = 0;
}

// Counts what the C++ library allocates. Resident memory is watched too, for all that it does not.
void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<size_t>(alignment), size) == 0) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

namespace russet {
namespace {

using test::random_tensor;
using test::TestModel;

struct Usage {
  int64_t resident_kib = test::resident_kib();
  int model_mappings = 0;
  size_t descriptors = list_folder("/proc/self/fd").size();
  size_t threads = list_folder("/proc/self/task").size();
};

Usage usage() {
  Usage usage;
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (line.find(".mlpackage/") != std::string::npos) ++usage.model_mappings;
  }
  return usage;
}

class Soak : public testing::Test {
 protected:
  static int length(int brief, int full) {
    return std::getenv("RUSSET_SOAK") != nullptr ? full : brief;
  }

  std::string save(const ir::Model& model) {
    std::string path = folder_ / "model.mlpackage";
    make_folders(path);
    formats::write_package(model, path);
    return path;
  }

  /// Runs `body(i)` for a warm-up, then `runs` more times.
  static void expect_flat(int warm_up, int runs, int64_t slack_kib, FunctionRef<void(int)> body) {
    usage();
    for (int i = 0; i < warm_up; ++i) body(i);
    const Usage before = usage();
    for (int i = 0; i < runs; ++i) body(warm_up + i);
    const Usage after = usage();
    RecordProperty("resident_growth_kib", std::to_string(after.resident_kib - before.resident_kib));
    EXPECT_LE(after.resident_kib, before.resident_kib + slack_kib);
    EXPECT_EQ(after.model_mappings, before.model_mappings);
    EXPECT_EQ(after.descriptors, before.descriptors);
    EXPECT_EQ(after.threads, before.threads);
  }

  static void expect_flat_products(const std::string& path, int runs) {
    const Model model(path, {.threads = 2});
    const Tensor x = random_tensor(DType::fp32, {784, 100});
    Tensor y(DType::fp32, {784, 10});
    const InputBuffer inputs[] = {{"x", x.view()}};
    const OutputBuffer outputs[] = {{"y", y.mutable_view()}};
    int64_t warm_allocations = 0;
    // On a busy machine it takes a while for the second thread to get work, and touch its stack.
    expect_flat(10'000, runs, 64, [&](int i) {
      const int64_t before = allocations;
      model.predict(inputs, outputs);
      if (i > 0) warm_allocations += allocations - before;
    });
    EXPECT_EQ(warm_allocations, 0);
  }

  test::TempFolder folder_;
};

/// 784 x 100 times 100 x 10.
ir::Model product() {
  TestModel m(ir::Opset::ios17);
  const auto x = m->input("x", {DType::fp32, {784, 100}});
  const auto weight = m->constant(random_tensor(DType::fp32, {10, 100}));
  return m.finish({m->op("linear", {{"x", {x}}, {"weight", {weight}}}, "y")});
}

/// Layers of self-attention and a feed-forward network, for sequences of any length.
ir::Model encoder(int layers, int64_t width) {
  TestModel m;
  const ir::Type hidden{DType::fp16, {1, Shape::kUnknown, width}};
  const ir::Type square{DType::fp16, {1, Shape::kUnknown, Shape::kUnknown}};
  uint32_t seed = 0;
  const auto linear = [&](ir::ValueId x) {
    const auto weight = m->constant(random_tensor(DType::fp16, {width, width}, ++seed));
    return m->typed_op("linear", {{"x", {x}}, {"weight", {weight}}}, hidden);
  };
  const auto add_and_normalize = [&](ir::ValueId x, ir::ValueId y) {
    const auto sum = m->typed_op("add", {{"x", {x}}, {"y", {y}}}, hidden);
    return m->typed_op("layer_norm", {{"x", {sum}}, {"axes", {m->integers({-1})}}}, hidden);
  };
  ir::ValueId x = m->input("x", hidden);
  for (int layer = 0; layer < layers; ++layer) {
    const auto scores = m->typed_op(
        "matmul", {{"x", {linear(x)}}, {"y", {linear(x)}}, {"transpose_y", {m->flag(true)}}},
        square);
    const auto weights = m->typed_op("softmax", {{"x", {scores}}}, square);
    x = add_and_normalize(
        x, linear(m->typed_op("matmul", {{"x", {weights}}, {"y", {linear(x)}}}, hidden)));
    x = add_and_normalize(x, linear(m->typed_op("gelu", {{"x", {linear(x)}}}, hidden)));
  }
  return m.finish({x});
}

class OneSample : public SampleSource {
 public:
  explicit OneSample(Features inputs) : sample_(Sample{"sample", std::move(inputs)}) {}
  std::optional<Sample> next() override { return std::exchange(sample_, std::nullopt); }

 private:
  std::optional<Sample> sample_;
};

TEST_F(Soak, MatrixProduct) { expect_flat_products(save(product()), length(200'000, 1'000'000)); }

TEST_F(Soak, QuantizedMatrixProduct) {
  OneSample samples({{"x", random_tensor(DType::fp32, {784, 100})}});
  const std::string quantized = folder_ / "quantized.mlpackage";
  ASSERT_EQ(quantize(save(product()), &samples, quantized).int8_share, 1.0);
  expect_flat_products(quantized, length(10'000, 1'000'000));
}

TEST_F(Soak, EncoderWithANewLengthEachTime) {
  constexpr int64_t kWidth = 16;
  // More lengths than the cache has room for plans, so every run plans anew and evicts.
  constexpr int kLengths = 300;
  const Model model(save(encoder(8, kWidth)), {.threads = 2});
  const Tensor longest = random_tensor(DType::fp32, {1, kLengths, kWidth});
  // The heap has settled once every plan has been made and dropped.
  expect_flat(2 * kLengths, length(100, 2000), 1024, [&](int i) {
    const Shape shape = {1, 1 + i * 37 % kLengths, kWidth};
    model.predict({{"x", Tensor(DType::fp32, shape, longest.bytes().data(), nullptr)}});
  });
}

TEST_F(Soak, LoadAndClose) {
  const std::string path = save(product());
  const Features inputs = {{"x", random_tensor(DType::fp32, {784, 100})}};
  expect_flat(50, length(500, 10'000), 256,
              [&](int /*i*/) { Model(path, {.threads = 2}).predict(inputs); });
}

}  // namespace
}  // namespace russet
