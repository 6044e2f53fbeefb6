#include "gpu/adapters.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.h"
#include "gpu/shaders/parameters.h"

namespace russet::gpu {
namespace {

std::string kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return "discrete";
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return "integrated";
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? "software" : "virtual";
}

Adapter describe(VkInstance instance, VkPhysicalDevice handle, size_t number) {
  VkPhysicalDeviceMaintenance3Properties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceSubgroupProperties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, &sizes};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vkGetPhysicalDeviceProperties(handle, &all.properties);
  if (all.properties.apiVersion >= VK_API_VERSION_1_2) vkGetPhysicalDeviceProperties2(handle, &all);
  const VkPhysicalDeviceLimits& limits = all.properties.limits;

  const auto families = listed<VkQueueFamilyProperties>(
      [&](auto... list) { vkGetPhysicalDeviceQueueFamilyProperties(handle, list...); });
  const auto computes = std::ranges::find_if(
      families, [](const auto& family) { return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  const auto extensions = listed<VkExtensionProperties>(
      [&](auto... list) { vkEnumerateDeviceExtensionProperties(handle, nullptr, list...); });
  // Past 65,535 turns lavapipe ends a thread's loops, and goes on without a word.
  const bool is_software = all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  Adapter adapter{.handle = handle,
                  .limits = limits,
                  .largest_allocation = sizes.maxMemoryAllocationSize,
                  .most_loop_turns = is_software ? 60'000 : INT64_MAX,
                  .queue_family = static_cast<uint32_t>(computes - families.begin()),
                  .is_portability_subset = has_extension(extensions, "VK_KHR_portability_subset"),
                  .driver = fmt::format("{:x}:{:x}, driver {:x}, {:02x}", all.properties.vendorID,
                                        all.properties.deviceID, all.properties.driverVersion,
                                        fmt::join(all.properties.pipelineCacheUUID, "")),
                  .info = {fmt::format("gpu:{}", number), all.properties.deviceName,
                           kind_of(all.properties.deviceType)}};
  if (all.properties.apiVersion >= VK_API_VERSION_1_3 &&
      has_extension(extensions, kCooperativeExtension)) {
    adapter.matrices = find_cooperative_matrices(instance, handle, limits, subgroups.subgroupSize);
  }
  vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  for (const VkMemoryHeap& heap :
       std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    adapter.info.memory_bytes =
        std::max(adapter.info.memory_bytes, static_cast<int64_t>(heap.size));
  }

  if (computes == families.end() ||
      (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) == 0) {
    adapter.info.obstacle = "it lacks Vulkan 1.2's compute shaders with subgroup arithmetic";
  } else if (std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) <
                 kTileThreads ||
             limits.maxPerStageDescriptorStorageBuffers < kBindings) {
    adapter.info.obstacle =
        fmt::format("it cannot run {} threads together on {} buffers", kTileThreads, kBindings);
  }
  return adapter;
}

Adapters find_adapters() {
  if (!load_loader_functions()) return {.obstacle = "Vulkan's loader is not installed"};
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Russet",
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  // MoltenVK is listed only for those who ask.
  const char* portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (has_extension(listed<VkExtensionProperties>([](auto... list) {
                      vkEnumerateInstanceExtensionProperties(nullptr, list...);
                    }),
                    portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) return {.obstacle = "no Vulkan driver is installed"};
  check(result, "start Vulkan");
  load_instance_functions(instance);

  Adapters found;
  for (VkPhysicalDevice handle : listed<VkPhysicalDevice>(
           [&](auto... list) { vkEnumeratePhysicalDevices(instance, list...); })) {
    found.all.push_back(describe(instance, handle, found.all.size()));
  }
  if (found.all.empty()) found.obstacle = "Vulkan's drivers find no device";
  return found;
}

}  // namespace

const Adapters& adapters() {
  // It is never destroyed, since a driver may be gone before static objects are.
  static const Adapters* const found = new Adapters(find_adapters());
  return *found;
}

}  // namespace russet::gpu
