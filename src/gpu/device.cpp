#include "gpu/device.h"

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "base/fork_safe_mutex.h"

namespace russet::gpu {
namespace {

const Adapter& choose_adapter(std::optional<int> number) {
  const std::vector<Adapter>& all = adapters().all;
  if (all.empty()) fail(ErrorCode::system, "there is no GPU: {}", adapters().obstacle);
  require_argument(number.value_or(0) < std::ssize(all), "there is no gpu:{}; see russet devices",
                   number.value_or(0));
  const auto merit = [](const Adapter& each) {
    const DeviceInfo& info = each.info;
    return std::tuple(info.obstacle.empty(), info.kind == "discrete", info.kind != "software");
  };
  const Adapter& chosen = number ? all[*number] : *std::ranges::max_element(all, {}, merit);
  if (!chosen.info.obstacle.empty()) {
    fail(ErrorCode::system, "Russet cannot use {}: {}", chosen.info.name, chosen.info.obstacle);
  }
  return chosen;
}

VkDevice create_device(const Adapter& adapter) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  VkPhysicalDeviceVulkan12Features features{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .uniformBufferStandardLayout = VK_TRUE};
  std::vector<const char*> extensions;
  if (adapter.is_portability_subset) extensions.push_back("VK_KHR_portability_subset");
  if (adapter.matrices) enable_cooperative_matrices(features, extensions);
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the GPU");
  return device;
}

}  // namespace

std::shared_ptr<Device> Device::open(std::optional<int> number) {
  require_own_process();
  static ForkSafeMutex mutex;
  // Like the adapters, these are never destroyed.
  static auto* const devices = new std::map<const Adapter*, std::shared_ptr<Device>>;
  const Adapter& adapter = choose_adapter(number);
  const std::lock_guard lock(mutex);
  std::shared_ptr<Device>& device = (*devices)[&adapter];
  if (!device || device->is_lost_) device = std::make_shared<Device>(adapter);
  return device;
}

Device::Device(const Adapter& adapter)
    : adapter_(adapter),
      device_(create_device(adapter), [](VkDevice device) { vkDestroyDevice(device, nullptr); }) {
  vkGetDeviceQueue(get(), adapter.queue_family, 0, &queue_);
  std::array<VkDescriptorSetLayoutBinding, kBindings> buffers{};
  for (uint32_t i = 0; i < kBindings; ++i) {
    buffers[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  buffers[kParametersBinding].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  bindings_ = {
      get(), vkCreateDescriptorSetLayout,
      VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                      .bindingCount = kBindings,
                                      .pBindings = buffers.data()},
      "open the GPU"};
  layout_ = {get(), vkCreatePipelineLayout,
             VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &bindings()},
             "open the GPU"};
}

VkPipeline Device::pipeline(Shader shader, const Specialization& constants,
                            FunctionRef<VkPipelineCache()> cache) {
  const std::lock_guard lock(pipelines_mutex_);
  auto& pipeline = pipelines_[{shader, constants}];
  if (pipeline.get() != VK_NULL_HANDLE) return pipeline.get();

  const std::span<const uint32_t> code = shader_code()[static_cast<size_t>(shader)];
  const Owned<VkShaderModule, &vkDestroyShaderModule> module(
      get(), vkCreateShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = code.size_bytes(),
                               .pCode = code.data()},
      "load a shader");
  std::array<VkSpecializationMapEntry, sizeof constants / sizeof(int)> entries{};
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, id * 4, sizeof(int)};
  const VkSpecializationInfo values{entries.size(), entries.data(), sizeof constants, &constants};
  constexpr VkFlags kFullSubgroups = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = shader == Shader::cooperative ? kFullSubgroups : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &values},
      .layout = layout()};
  const auto create = [&](VkDevice device, auto... rest) {
    return vkCreateComputePipelines(device, cache(), 1, rest...);
  };
  pipeline = {get(), create, info, "compile a shader"};
  return pipeline.get();
}

void Device::run(VkCommandBuffer commands, VkFence fence) {
  const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
  VkResult result = is_lost_ ? VK_ERROR_DEVICE_LOST : vkResetFences(get(), 1, &fence);
  if (result == VK_SUCCESS) {
    const std::lock_guard lock(queue_mutex_);
    result = vkQueueSubmit(queue_, 1, &work, fence);
  }
  if (result == VK_SUCCESS) result = vkWaitForFences(get(), 1, &fence, VK_TRUE, UINT64_MAX);
  if (result == VK_SUCCESS) return;
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  const std::lock_guard lock(queue_mutex_);
  vkQueueWaitIdle(queue_);
  check(result, "run on the GPU");
}

}  // namespace russet::gpu
