#pragma once

#include <functional>
#include <map>
#include <vector>

#include "gpu/adapters.h"

namespace russet::test {

/// While it lives, counts the objects that Vulkan makes and destroys, and can have a call fail.
class WatchedVulkan {
 public:
  struct Usage {
    int64_t objects = 0;
    int64_t bytes = 0;

    bool operator==(const Usage&) const = default;
  };

  WatchedVulkan() {
    using namespace gpu;
    adapters();
    watch<&vkCreateBuffer, 1>();
    watch<&vkDestroyBuffer, -1>();
    watch<&vkAllocateMemory, 1>();
    watch<&vkFreeMemory, -1>();
    watch<&vkCreateCommandPool, 1>();
    watch<&vkDestroyCommandPool, -1>();
    watch<&vkCreateDescriptorPool, 1>();
    watch<&vkDestroyDescriptorPool, -1>();
    watch<&vkCreateFence, 1>();
    watch<&vkDestroyFence, -1>();
    watch<&vkCreateShaderModule, 1>();
    watch<&vkDestroyShaderModule, -1>();
    watch<&vkCreateComputePipelines, 1>();
    watch<&vkDestroyPipeline, -1>();
    watch<&vkCreatePipelineCache, 1>();
    watch<&vkDestroyPipelineCache, -1>();
    watch<&vkCreateDescriptorSetLayout, 1>();
    watch<&vkDestroyDescriptorSetLayout, -1>();
    watch<&vkCreatePipelineLayout, 1>();
    watch<&vkDestroyPipelineLayout, -1>();
    watch<&vkCreateDevice, 1>();
    watch<&vkDestroyDevice, -1>();
    // These make nothing that outlives its pool or its memory.
    watch<&vkAllocateCommandBuffers, 0>();
    watch<&vkAllocateDescriptorSets, 0>();
    watch<&vkBindBufferMemory, 0>();
    watch<&vkMapMemory, 0>();
    watch<&vkBeginCommandBuffer, 0>();
    watch<&vkEndCommandBuffer, 0>();
    watch<&vkQueueSubmit, 0>();
  }
  WatchedVulkan(const WatchedVulkan&) = delete;
  WatchedVulkan& operator=(const WatchedVulkan&) = delete;
  ~WatchedVulkan() {
    for (const auto& undo : undoing_) undo();
  }

  /// Only differences mean anything.
  static Usage usage() {
    Usage now{objects};
    for (const auto& [memory, size] : sizes) now.bytes += static_cast<int64_t>(size);
    return now;
  }
  /// How many calls that may fail have been made.
  static inline int64_t calls = 0;
  /// The call with this number gives `failure`.
  static inline int64_t failing_call = -1;
  static inline VkResult failure = VK_SUCCESS;

 private:
  template <typename... Arguments>
  static void note(Arguments... /*others*/) {}
  static void note(VkDevice /*device*/, const VkMemoryAllocateInfo* info,
                   const VkAllocationCallbacks* /*callbacks*/, VkDeviceMemory* made) {
    sizes[*made] = info->allocationSize;
  }
  static void note(VkDevice /*device*/, VkDeviceMemory freed,
                   const VkAllocationCallbacks* /*callbacks*/) {
    sizes.erase(freed);
  }

  template <auto* kFunction, int kChange>
  void watch() {
    static std::remove_pointer_t<decltype(kFunction)> real;
    real = *kFunction;
    undoing_.emplace_back([] { *kFunction = real; });
    *kFunction = [](auto... arguments) {
      if constexpr (kChange < 0) {
        objects += kChange;
        note(arguments...);
        real(arguments...);
      } else {
        const VkResult result = calls++ == failing_call ? failure : real(arguments...);
        if (result != VK_SUCCESS) return result;
        objects += kChange;
        note(arguments...);
        return result;
      }
    };
  }

  static inline int64_t objects = 0;
  static inline std::map<VkDeviceMemory, VkDeviceSize> sizes;
  std::vector<std::function<void()>> undoing_;
};

}  // namespace russet::test
