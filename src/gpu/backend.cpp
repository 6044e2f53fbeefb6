#include "gpu/backend.h"

#include "gpu/outer_sum.h"
#include "gpu/parts.h"

namespace russet::gpu {
namespace {

class DeviceCompiler final : public backend::Compiler {
 public:
  DeviceCompiler(Device& device, backend::Backend& host, const backend::CompilerOptions& options)
      : context_{device,
                 options.uses,
                 options.precision,
                 {device, options.uses},
                 {device, options.constants.function(), options.caching}},
        host_(host.make_compiler({options.constants, options.uses, options.precision})) {}

  std::unique_ptr<backend::Executable> compile(const ops::Scope& scope,
                                               const backend::Subgraph& subgraph) override {
    return compile_in_parts(context_, *host_, scope, subgraph);
  }

  bool has_unsaved_work() const override { return context_.pipelines.has_unsaved_work(); }
  void save() override { context_.pipelines.save(); }

 private:
  Context context_;
  const std::unique_ptr<backend::Compiler> host_;
};

/// What passes between plans lies in the host's memory.
class DeviceBackend final : public backend::Backend {
 public:
  DeviceBackend(std::shared_ptr<Device> device, std::shared_ptr<backend::Backend> host)
      : device_(std::move(device)), host_(std::move(host)) {}

  bool pins_positions() const override { return true; }
  bool supports(std::string_view op_type) const override { return host_->supports(op_type); }
  std::unique_ptr<backend::Compiler> make_compiler(
      const backend::CompilerOptions& options) override {
    return std::make_unique<DeviceCompiler>(*device_, *host_, options);
  }

  backend::Memory allocate(size_t bytes) override { return host_->allocate(bytes); }
  void copy(const TensorView& from, const MutableTensorView& to) override { host_->copy(from, to); }
  void round_to_half(float* values, int64_t count) override { host_->round_to_half(values, count); }
  std::unique_ptr<backend::OuterSum> make_outer_sum(int64_t rows, int64_t columns) override {
    return DeviceSum::fits(*device_, rows, columns)
               ? std::make_unique<DeviceSum>(device_, rows, columns)
               : nullptr;
  }
  ThreadPool& pool() override { return host_->pool(); }

 private:
  const std::shared_ptr<Device> device_;
  const std::shared_ptr<backend::Backend> host_;
};

}  // namespace

DeviceList list_devices() {
  DeviceList list{.obstacle = adapters().obstacle};
  for (const Adapter& adapter : adapters().all) list.devices.push_back(adapter.info);
  return list;
}

std::shared_ptr<backend::Backend> make_backend(std::optional<int> number,
                                               std::shared_ptr<backend::Backend> host) {
  return std::make_shared<DeviceBackend>(Device::open(number), std::move(host));
}

}  // namespace russet::gpu
