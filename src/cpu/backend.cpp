#include "cpu/backend.h"

#include "base/aligned_buffer.h"
#include "cpu/bindings.h"
#include "cpu/executable.h"
#include "cpu/kernels/copy.h"
#include "cpu/lower.h"
#include "cpu/weight_cache.h"

namespace russet::cpu {
namespace {

class Compiler final : public backend::Compiler {
 public:
  Compiler(const backend::CompilerOptions& options, ThreadPool& pool)
      : options_{options.uses, options.precision, pool.size()}, pool_(pool) {
    if (options.caching == nullptr) return;
    cache_ = std::make_unique<WeightCache>(options.constants, options.precision, *options.caching);
    weights_.store = cache_.get();
  }

  std::unique_ptr<backend::Executable> compile(const ops::Scope& scope,
                                               const backend::Subgraph& subgraph) override {
    return make_executable(scope.function(), lower(scope, subgraph, options_, weights_), pool_);
  }

  bool has_unsaved_work() const override { return cache_ && cache_->is_worth_saving(); }
  void save() override {
    if (cache_) cache_->save();
  }

 private:
  const LoweringOptions options_;
  ThreadPool& pool_;
  std::unique_ptr<WeightCache> cache_;
  PreparedWeights weights_;
};

class Processor final : public backend::Backend {
 public:
  explicit Processor(int threads) : pool_(threads) {}

  bool supports(std::string_view op_type) const override {
    return find_binding(op_type) != nullptr;
  }

  std::unique_ptr<backend::Compiler> make_compiler(
      const backend::CompilerOptions& options) override {
    return std::make_unique<Compiler>(options, pool_);
  }

  backend::Memory allocate(size_t bytes) override {
    const auto buffer = std::make_shared<AlignedBuffer>(bytes);
    return {buffer, buffer->data()};
  }

  void copy(const TensorView& from, const MutableTensorView& to) override {
    kernels::copy(from, to, pool_);
  }

  void round_to_half(float* values, int64_t count) override {
    kernels::round_to_half(values, count, pool_);
  }

  ThreadPool& pool() override { return pool_; }

 private:
  ThreadPool pool_;
};

}  // namespace

std::shared_ptr<backend::Backend> make_backend(int threads) {
  return std::make_shared<Processor>(threads);
}

}  // namespace russet::cpu
