#include "gpu/recording.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/heartbeat.h"

namespace russet::gpu {

Recording::Recording(Device& device, Schedule schedule, ConstantStore& store,
                     FunctionRef<VkPipelineCache()> cache)
    : device_(device),
      schedule_(std::move(schedule)),
      dispatches_(place_parameters(store)),
      arena_(device, lay_out_arena(schedule_), Buffer::Reach::device),
      exchange_(device, schedule_.exchange_bytes, Buffer::Reach::host) {
  const auto sets = static_cast<uint32_t>(dispatches_.size() + 1);
  const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * kBindings},
                                        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets}};
  pool_ = {device.get(), vkCreateDescriptorPool,
           VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = sets,
                                      .poolSizeCount = std::size(sizes),
                                      .pPoolSizes = sizes},
           "allocate descriptors"};
  const VkDescriptorSetAllocateInfo one{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                        pool_.get(), 1, &device.bindings()};
  for (size_t i = 0; i < dispatches_.size(); ++i) {
    const Step& step = schedule_.steps[i];
    if (!step.shader) continue;
    Heartbeat::beat();
    dispatches_[i].pipeline = device.pipeline(*step.shader, step.constants, cache);
    check(vkAllocateDescriptorSets(device.get(), &one, &dispatches_[i].set),
          "allocate descriptors");
  }
}

std::vector<Recording::Dispatch> Recording::place_parameters(ConstantStore& store) {
  const std::vector<Step>& steps = schedule_.steps;
  const int64_t stride = aligned(device_, sizeof(Parameters));
  std::vector<std::byte> all(steps.size() * stride);
  for (size_t i = 0; i < steps.size(); ++i)
    std::memcpy(&all[i * stride], &steps[i].parameters, sizeof(Parameters));
  Stored next = store.put(all);
  next.bytes = stride;
  std::vector<Dispatch> dispatches(steps.size());
  for (size_t i = 0; i < steps.size(); ++i, next.offset += stride) {
    dispatches[i].parameters = steps[i].follow
                                   ? schedule_.add_region(device_, Region::Home::exchange, stride)
                                   : schedule_.add_region(next);
  }
  return dispatches;
}

int64_t Recording::bytes() const {
  // With what a driver may keep for a step's descriptors and commands.
  constexpr int64_t kStepBytes = sizeof(Step) + 4096;
  return arena_.size() + exchange_.size() + std::ssize(dispatches_) * kStepBytes;
}

void Recording::follow(backend::Arguments arguments) try {
  for (const OfRun<void>& check_guess : schedule_.guesses) check_guess(arguments);
  for (size_t i = 0; i < dispatches_.size(); ++i) {
    Step& step = schedule_.steps[i];
    if (!step.follow) continue;
    step.follow(step.parameters, arguments);
    std::memcpy(in_exchange(dispatches_[i].parameters), &step.parameters, sizeof(Parameters));
  }
} catch (const Error&) {
  // Planning for these inputs raises it again, and names the op.
  throw backend::WrongGuess();
}

void Recording::lend(RegionId id, const std::shared_ptr<const Buffer>& buffer) {
  if (lent_[id].lock() != buffer) commands_.reset();
  lent_[id] = buffer;
}

VkDescriptorBufferInfo Recording::range_of(RegionId id) const {
  const Region& region = schedule_.regions[id];
  const Buffer* buffer = region.lasting.get();
  if (region.home == Region::Home::arena) buffer = &arena_;
  if (region.home == Region::Home::exchange) buffer = &exchange_;
  if (region.home == Region::Home::lent) buffer = lent_.at(id).lock().get();
  return {buffer->get(), static_cast<VkDeviceSize>(region.offset),
          static_cast<VkDeviceSize>(region.bytes)};
}

void Recording::describe_buffers(size_t index) const {
  const Step& step = schedule_.steps[index];
  if (!step.shader) return;
  // Vulkan wants a buffer in every binding, even in those that the step has no use for.
  std::array<VkDescriptorBufferInfo, kBindings> ranges{};
  ranges.fill(range_of(dispatches_[index].parameters));
  for (int input = 0; input < kInputs; ++input) {
    if (const std::optional<RegionId> id = step.inputs[input]) ranges[input] = range_of(*id);
  }
  ranges[kResultBinding] = range_of(step.result);
  if (step.fault) ranges[kFaultBinding] = range_of(*step.fault);
  const auto write = [&](VkDescriptorType type, uint32_t first, uint32_t count) {
    const VkWriteDescriptorSet bound{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = dispatches_[index].set,
                                     .dstBinding = first,
                                     .descriptorCount = count,
                                     .descriptorType = type,
                                     .pBufferInfo = &ranges[first]};
    vkUpdateDescriptorSets(device_.get(), 1, &bound, 0, nullptr);
  };
  write(VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0, kParametersBinding);
  write(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kParametersBinding, 1);
}

void Recording::record(VkCommandBuffer commands, size_t index) const {
  const Step& step = schedule_.steps[index];
  if (index > 0) record_barrier(commands);
  if (!step.shader) {
    const VkDescriptorBufferInfo from = range_of(step.inputs[kX].value());
    const VkDescriptorBufferInfo to = range_of(step.result);
    const VkBufferCopy copy{from.offset, to.offset, from.range};
    return vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &copy);
  }
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, dispatches_[index].pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, device_.layout(), 0, 1,
                          &dispatches_[index].set, 0, nullptr);
  const int64_t rows =
      ceil_div(step.workgroups, device_.adapter().limits.maxComputeWorkGroupCount[0]);
  vkCmdDispatch(commands, static_cast<uint32_t>(ceil_div(step.workgroups, rows)),
                static_cast<uint32_t>(rows), 1);
}

const Commands& Recording::recorded() {
  if (commands_) return *commands_;
  for (size_t i = 0; i < dispatches_.size(); ++i) describe_buffers(i);
  return commands_.emplace(device_, [&](VkCommandBuffer commands) {
    for (size_t i = 0; i < dispatches_.size(); ++i) record(commands, i);
  });
}

Commands Recording::step_alone(size_t index) {
  recorded();
  return {device_, [&](VkCommandBuffer commands) { record(commands, index); }};
}

}  // namespace russet::gpu
