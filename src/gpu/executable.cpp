#include "gpu/executable.h"

#include <cstring>

#include "backend/journal.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "gpu/recording.h"
#include "gpu/summaries.h"

namespace russet::gpu {
namespace {

using Site = backend::StepTime::Site;

/// It keeps the device open, since a state may outlive its model.
struct DeviceMirror final : backend::Mirror {
  DeviceMirror(Device& home, int64_t bytes)
      : device(home.shared_from_this()),
        buffer(std::make_shared<Buffer>(home, bytes, Buffer::Reach::device)) {}

  std::shared_ptr<Device> device;
  std::shared_ptr<const Buffer> buffer;
};

class DeviceExecutable final : public backend::Executable {
 public:
  DeviceExecutable(Context& context, const ops::Scope& scope, const backend::Subgraph& subgraph)
      : device_(context.device),
        function_(scope.function()),
        ends_{subgraph.ops.front(), subgraph.ops.back()},
        store_(device_),
        recording_(device_, Lowering(context, scope, subgraph, store_).run(), store_,
                   [&] { return context.pipelines.get(); }) {}

  int64_t scratch_bytes() const override { return 0; }
  int64_t private_bytes() const override { return recording_.bytes() + store_.bytes(); }

  void run(std::byte* /*scratch*/, backend::Arguments arguments,
           const backend::Hooks& hooks) const override {
    require_own_process();
    if (hooks.progress != nullptr) report_progress(*hooks.progress, {"running"});
    const std::lock_guard lock(turn_);
    recording_.follow(arguments);
    timed(hooks, {ends_[0], false, 0, 0, Site::to_device}, [&] { send(arguments, hooks); });
    // A run that fails leaves a part of its writes on the device.
    mark_mirrors(arguments, hooks, false);
    if (hooks.profiler == nullptr) recording_.run();
    for (size_t i = 0; hooks.profiler != nullptr && i < schedule_.steps.size(); ++i) {
      const Step& step = schedule_.steps[i];
      const Commands alone = recording_.step_alone(i);
      timed(hooks, {step.op, false, step.flops, 0, Site::device}, [&] { alone.run(); });
    }
    timed(hooks, {ends_[1], false, 0, 0, Site::to_host}, [&] { receive(arguments, hooks); });
    mark_mirrors(arguments, hooks, true);
  }

 private:
  static void timed(const backend::Hooks& hooks, backend::StepTime time, FunctionRef<void()> work) {
    const Stopwatch stopwatch;
    work();
    time.seconds = stopwatch.seconds();
    if (hooks.profiler != nullptr) (*hooks.profiler)(time);
  }

  std::byte* in_exchange(RegionId id) const { return recording_.in_exchange(id); }
  TensorView view_of(const Transfer& transfer) const {
    return TensorView::row_major(in_exchange(transfer.region), transfer.dtype, transfer.shape);
  }

  void mark_mirrors(backend::Arguments arguments, const backend::Hooks& hooks,
                    bool are_current) const {
    for (const Transfer& state : schedule_.states)
      hooks.journal->mirrors().at(arguments(state.value).data)->is_current = are_current;
  }

  void lend_state(const Transfer& state, const void* contents, backend::Mirrors& mirrors) const {
    const auto found = mirrors.find(contents);
    if (found == mirrors.end() ||
        static_cast<DeviceMirror&>(*found->second).device.get() != &device_) {
      mirrors.insert_or_assign(
          contents, std::make_unique<DeviceMirror>(device_, schedule_.regions[state.region].bytes));
    }
    const auto& mirror = static_cast<DeviceMirror&>(*mirrors.at(contents));
    const auto bytes = static_cast<size_t>(byte_size(state.dtype, state.shape.count()));
    if (!mirror.is_current)
      mirror.buffer->write(0, {static_cast<const std::byte*>(contents), bytes});
    recording_.lend(state.region, mirror.buffer);
  }

  void send(backend::Arguments arguments, const backend::Hooks& hooks) const {
    for (const Transfer& state : schedule_.states)
      lend_state(state, arguments(state.value).data, hooks.journal->mirrors());
    for (const Transfer& input : schedule_.inputs) {
      const backend::Argument given = arguments(input.value);
      std::memcpy(in_exchange(input.region), given.data,
                  byte_size(input.dtype, given.shape.count()));
    }
    for (const IndexCheck& each : schedule_.checks)
      std::memset(in_exchange(each.region), 0, sizeof(int32_t));
  }

  void receive(backend::Arguments arguments, const backend::Hooks& hooks) const {
    for (const auto& [op, region, size] : schedule_.checks) {
      const auto* fault = reinterpret_cast<const int32_t*>(in_exchange(region));
      if (fault[0] == 0) continue;
      throw Error(ErrorCode::bad_argument,
                  fmt::format("the index {} is out of range for a size of {}", fault[1], size),
                  {.op = ir::describe(function_, *op)});
    }
    for (const Transfer& each : schedule_.observed) hooks.observe(each.value, view_of(each));
    for (const auto& [id, region, shape, request] : schedule_.summaries) {
      hooks.observe_summary(id, read_summary(in_exchange(region), shape, request));
    }
    for (const auto& [contents, dtype, offset, strides] : schedule_.state_writes) {
      const backend::Argument state = arguments(contents.value);
      void* first = static_cast<std::byte*>(state.data) + byte_size(dtype, offset(arguments));
      hooks.journal->overwrite(MutableTensorView::row_major(state.data, dtype, state.shape),
                               {first, dtype, contents.shape, strides}, view_of(contents));
    }
    for (const auto& [id, region, dtype, shape] : schedule_.outputs) {
      std::memcpy(arguments(id).data, in_exchange(region), byte_size(dtype, shape.count()));
    }
  }

  Device& device_;
  const ir::Function& function_;
  /// The first and the last op, after which the crossings are named.
  const std::array<const ir::Operation*, 2> ends_;
  ConstantStore store_;
  mutable std::mutex turn_;
  mutable Recording recording_;
  const Schedule& schedule_ = recording_.schedule();
};

}  // namespace

std::unique_ptr<backend::Executable> make_executable(Context& context, const ops::Scope& scope,
                                                     const backend::Subgraph& subgraph) {
  require_own_process();
  return std::make_unique<DeviceExecutable>(context, scope, subgraph);
}

}  // namespace russet::gpu
