#include "gpu/cooperative.h"

#include "gpu/shaders/parameters.h"

namespace russet::gpu {

#ifdef RUSSET_COOPERATIVE_MATRICES

std::optional<CooperativeMatrices> find_cooperative_matrices(VkInstance instance,
                                                             VkPhysicalDevice device,
                                                             const VkPhysicalDeviceLimits& limits,
                                                             uint32_t subgroup_size) {
  // Vulkan 1.3 promises the memory model and full subgroups.
  constexpr uint32_t kSharedBytes = 32 << 10;
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceVulkan12Features core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                        &matrices};
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &core};
  vkGetPhysicalDeviceFeatures2(device, &all);
  if (matrices.cooperativeMatrix == VK_FALSE || core.shaderFloat16 == VK_FALSE ||
      limits.maxComputeSharedMemorySize < kSharedBytes)
    return std::nullopt;

  const auto list_sizes = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      find_function(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  const VkCooperativeMatrixPropertiesKHR blank{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  std::optional<CooperativeMatrices> largest;
  for (const auto& each : listed([&](auto... list) { list_sizes(device, list...); }, blank)) {
    const CooperativeMatrices sizes{static_cast<int>(each.MSize), static_cast<int>(each.NSize),
                                    static_cast<int>(each.KSize),
                                    kTileThreads / static_cast<int>(subgroup_size)};
    const bool has_types =
        each.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && each.BType == each.AType &&
        each.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && each.ResultType == each.CType;
    const bool fills_tile = kTile % sizes.rows == 0 && kTile % sizes.columns == 0 &&
                            kCooperativeDepth % sizes.depth == 0 &&
                            kTile * kTile % (sizes.rows * sizes.columns * sizes.subgroups) == 0;
    if (has_types && fills_tile && each.scope == VK_SCOPE_SUBGROUP_KHR && sizes > largest)
      largest = sizes;
  }
  return largest;
}

void enable_cooperative_matrices(VkPhysicalDeviceVulkan12Features& features,
                                 std::vector<const char*>& extensions) {
  static VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
      .cooperativeMatrix = VK_TRUE};
  static VkPhysicalDeviceVulkan13Features subgroups{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .pNext = &matrices,
      .computeFullSubgroups = VK_TRUE};
  features.pNext = &subgroups;
  features.shaderFloat16 = features.vulkanMemoryModel = features.vulkanMemoryModelDeviceScope =
      VK_TRUE;
  extensions.push_back(kCooperativeExtension);
}

#else

std::optional<CooperativeMatrices> find_cooperative_matrices(
    VkInstance /*instance*/, VkPhysicalDevice /*device*/, const VkPhysicalDeviceLimits& /*limits*/,
    uint32_t /*subgroup_size*/) {
  return std::nullopt;
}

void enable_cooperative_matrices(VkPhysicalDeviceVulkan12Features& /*features*/,
                                 std::vector<const char*>& /*extensions*/) {}

#endif

}  // namespace russet::gpu
