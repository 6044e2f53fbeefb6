#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace russet::gpu {

// Vulkan is loaded at run time. Its functions are pointers in this namespace: global ones, such as
// volk's, would take the place of the real ones in a program that links both Russet and Vulkan.
// clang-format off
#define RUSSET_VULKAN_LOADER_FUNCTIONS(X) X(vkCreateInstance) X(vkEnumerateInstanceExtensionProperties)
#define RUSSET_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) \
  X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) \
  X(vkCmdCopyBuffer) X(vkCmdDispatch) X(vkCmdPipelineBarrier) X(vkCreateBuffer) \
  X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool) \
  X(vkCreateDescriptorSetLayout) X(vkCreateDevice) X(vkCreateFence) X(vkCreatePipelineLayout) \
  X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) \
  X(vkDestroyDescriptorSetLayout) X(vkDestroyDevice) X(vkDestroyFence) X(vkDestroyPipeline) \
  X(vkDestroyPipelineLayout) X(vkDestroyShaderModule) X(vkEndCommandBuffer) \
  X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkFreeMemory) \
  X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) X(vkGetPhysicalDeviceMemoryProperties) \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) \
  X(vkResetFences) X(vkUpdateDescriptorSets) X(vkWaitForFences) \
  X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData) \
  X(vkCmdFillBuffer) X(vkGetPhysicalDeviceFeatures2)
// clang-format on

#define RUSSET_DECLARE(name) inline PFN_##name name = nullptr;
RUSSET_VULKAN_LOADER_FUNCTIONS(RUSSET_DECLARE)
RUSSET_VULKAN_INSTANCE_FUNCTIONS(RUSSET_DECLARE)
#undef RUSSET_DECLARE

/// False if Vulkan is not installed.
bool load_loader_functions();
void load_instance_functions(VkInstance instance);
PFN_vkVoidFunction find_function(VkInstance instance, const char* name);

/// Whether this process was forked from one that had started Vulkan. The driver's threads are gone,
/// so nothing may be run or destroyed.
bool is_forked_child();
void require_own_process();

/// Throws ErrorCode::system unless the call succeeded. `action` follows "cannot".
void check(VkResult result, std::string_view action);

/// Vulkan's lists are asked for twice: for their length, and for their items.
template <typename Item, typename Ask>
std::vector<Item> listed(const Ask& ask, const Item& blank = {}) {
  uint32_t count = 0;
  ask(&count, static_cast<Item*>(nullptr));
  std::vector<Item> items(count, blank);
  ask(&count, items.data());
  items.resize(count);
  return items;
}

inline bool has_extension(const std::vector<VkExtensionProperties>& all, std::string_view name) {
  return std::ranges::any_of(all, [&](const auto& each) { return each.extensionName == name; });
}

/// Owns an object of a device, which must outlive it. `kDestroy` points to one of the pointers
/// above.
template <typename Handle, auto* kDestroy>
class Owned {
 public:
  Owned() = default;
  template <typename Create, typename Info>
  Owned(VkDevice device, Create create, const Info& info, std::string_view action)
      : device_(device) {
    Handle made = VK_NULL_HANDLE;
    check(create(device, &info, nullptr, &made), action);
    handle_ = made;
  }
  Owned(Owned&& other) noexcept
      : device_(other.device_), handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE && !is_forked_child()) (*kDestroy)(device_, handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace russet::gpu
