#include "gpu/executable.h"

#include <cstring>

#include "backend/journal.h"
#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/fail.h"
#include "base/heartbeat.h"
#include "base/report_progress.h"
#include "base/stopwatch.h"
#include "gpu/commands.h"
#include "gpu/summaries.h"

namespace russet::gpu {
namespace {

using Site = backend::StepTime::Site;

class DeviceExecutable final : public backend::Executable {
 public:
  DeviceExecutable(Context& context, const ops::Scope& scope, const backend::Subgraph& subgraph)
      : device_(context.device),
        pipelines_(context.pipelines),
        function_(scope.function()),
        ends_{subgraph.ops.front(), subgraph.ops.back()},
        store_(device_),
        schedule_(Lowering(context, scope, subgraph, store_).run()),
        arena_(device_, lay_out_arena(schedule_), Buffer::Reach::device),
        exchange_(device_, schedule_.exchange_bytes, Buffer::Reach::host),
        pool_(make_pool()),
        sets_(make_sets()),
        commands_(device_, [&](VkCommandBuffer commands) {
          for (size_t i = 0; i < sets_.size(); ++i) record(commands, i);
        }) {}

  int64_t scratch_bytes() const override { return 0; }

  int64_t private_bytes() const override {
    // With what a driver may keep for a step's descriptors and commands.
    constexpr int64_t kStepBytes = sizeof(Step) + 4096;
    return arena_.size() + exchange_.size() + store_.bytes() + std::ssize(sets_) * kStepBytes;
  }

  void run(std::byte* /*scratch*/, backend::Arguments arguments,
           const backend::Hooks& hooks) const override {
    require_own_process();
    if (hooks.progress != nullptr) report_progress(*hooks.progress, {"running"});
    const std::lock_guard lock(turn_);
    timed(hooks, {ends_[0], false, 0, 0, Site::to_device}, [&] { send(arguments); });
    if (hooks.profiler == nullptr) commands_.run();
    for (size_t i = 0; hooks.profiler != nullptr && i < sets_.size(); ++i) {
      const Step& step = schedule_.steps[i];
      const Commands alone(device_, [&](VkCommandBuffer commands) { record(commands, i); });
      timed(hooks, {step.op, false, step.flops, 0, Site::device}, [&] { alone.run(); });
    }
    timed(hooks, {ends_[1], false, 0, 0, Site::to_host}, [&] { receive(arguments, hooks); });
  }

 private:
  using Pool = Owned<VkDescriptorPool, &vkDestroyDescriptorPool>;

  static void timed(const backend::Hooks& hooks, backend::StepTime time, FunctionRef<void()> work) {
    const Stopwatch stopwatch;
    work();
    time.seconds = stopwatch.seconds();
    if (hooks.profiler != nullptr) (*hooks.profiler)(time);
  }

  VkDescriptorBufferInfo range_of(RegionId id) const {
    const Region& region = schedule_.regions[id];
    const Buffer& own = region.home == Region::Home::arena ? arena_ : exchange_;
    return {(region.constant ? *region.constant : own).get(),
            static_cast<VkDeviceSize>(region.offset), static_cast<VkDeviceSize>(region.bytes)};
  }

  Pool make_pool() const {
    const auto sets = static_cast<uint32_t>(schedule_.steps.size() + 1);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * kBindings},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets}};
    return {device_.get(), vkCreateDescriptorPool,
            VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = sets,
                                       .poolSizeCount = std::size(sizes),
                                       .pPoolSizes = sizes},
            "allocate descriptors"};
  }

  /// One for each step, with its parameters.
  std::vector<VkDescriptorSet> make_sets() {
    const std::vector<Step>& steps = schedule_.steps;
    const auto stride = static_cast<size_t>(aligned(device_, sizeof(Parameters)));
    std::vector<std::byte> all(steps.size() * stride);
    for (size_t i = 0; i < steps.size(); ++i)
      std::memcpy(&all[i * stride], &steps[i].parameters, sizeof(Parameters));
    parameters_ = store_.put(all);

    std::vector<VkDescriptorSet> sets(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      if (!steps[i].shader) continue;
      const VkDescriptorSetAllocateInfo one{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                            pool_.get(), 1, &device_.bindings()};
      check(vkAllocateDescriptorSets(device_.get(), &one, &sets[i]), "allocate descriptors");
      // Vulkan wants a buffer in every binding, even in those that the step has no use for.
      std::array<VkDescriptorBufferInfo, kBindings> ranges{};
      ranges.fill({parameters_.buffer->get(), parameters_.offset + i * stride, stride});
      for (int input = 0; input < kInputs; ++input) {
        if (const std::optional<RegionId> id = steps[i].inputs[input])
          ranges[input] = range_of(*id);
      }
      ranges[kResultBinding] = range_of(steps[i].result);
      if (const std::optional<RegionId> id = steps[i].fault) ranges[kFaultBinding] = range_of(*id);
      const auto write = [&](VkDescriptorType type, uint32_t first, uint32_t count) {
        const VkWriteDescriptorSet bound{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         .dstSet = sets[i],
                                         .dstBinding = first,
                                         .descriptorCount = count,
                                         .descriptorType = type,
                                         .pBufferInfo = &ranges[first]};
        vkUpdateDescriptorSets(device_.get(), 1, &bound, 0, nullptr);
      };
      write(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0, kParametersBinding);
      write(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kParametersBinding, 1);
    }
    return sets;
  }

  void record(VkCommandBuffer commands, size_t index) const {
    Heartbeat::beat();
    const Step& step = schedule_.steps[index];
    if (index > 0) record_barrier(commands);
    if (!step.shader) {
      const VkDescriptorBufferInfo from = range_of(step.inputs[kX].value());
      const VkDescriptorBufferInfo to = range_of(step.result);
      const VkBufferCopy copy{from.offset, to.offset, from.range};
      return vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &copy);
    }
    vkCmdBindPipeline(
        commands, VK_PIPELINE_BIND_POINT_COMPUTE,
        device_.pipeline(*step.shader, step.constants, [&] { return pipelines_.get(); }));
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, device_.layout(), 0, 1,
                            &sets_[index], 0, nullptr);
    const int64_t rows =
        ceil_div(step.workgroups, device_.adapter().limits.maxComputeWorkGroupCount[0]);
    vkCmdDispatch(commands, static_cast<uint32_t>(ceil_div(step.workgroups, rows)),
                  static_cast<uint32_t>(rows), 1);
  }

  std::byte* in_exchange(RegionId id) const {
    return exchange_.data() + schedule_.regions[id].offset;
  }
  TensorView view_of(const Transfer& transfer) const {
    return TensorView::row_major(in_exchange(transfer.region), transfer.dtype, transfer.shape);
  }

  void send(backend::Arguments arguments) const {
    for (const auto& [id, region, dtype, shape] : schedule_.inputs) {
      std::memcpy(in_exchange(region), arguments(id).data, byte_size(dtype, shape.count()));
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
      void* first = static_cast<std::byte*>(state.data) + byte_size(dtype, offset);
      hooks.journal->overwrite(MutableTensorView::row_major(state.data, dtype, state.shape),
                               {first, dtype, contents.shape, strides}, view_of(contents));
    }
    for (const auto& [id, region, dtype, shape] : schedule_.outputs) {
      std::memcpy(arguments(id).data, in_exchange(region), byte_size(dtype, shape.count()));
    }
  }

  Device& device_;
  PipelineCache& pipelines_;
  const ir::Function& function_;
  /// The first and the last op, after which the crossings are named.
  const std::array<const ir::Operation*, 2> ends_;
  ConstantStore store_;
  Schedule schedule_;
  const Buffer arena_;
  const Buffer exchange_;
  Stored parameters_;
  const Pool pool_;
  const std::vector<VkDescriptorSet> sets_;
  const Commands commands_;
  mutable std::mutex turn_;
};

}  // namespace

std::unique_ptr<backend::Executable> make_executable(Context& context, const ops::Scope& scope,
                                                     const backend::Subgraph& subgraph) {
  require_own_process();
  return std::make_unique<DeviceExecutable>(context, scope, subgraph);
}

}  // namespace russet::gpu
