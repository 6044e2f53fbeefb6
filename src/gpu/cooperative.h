#pragma once

#include <optional>

#include "gpu/vulkan.h"

// The matrix units of a GPU, for products of fp16 factors with fp32 sums.

namespace russet::gpu {

inline constexpr const char* kCooperativeExtension = "VK_KHR_cooperative_matrix";

/// The product that a subgroup takes at once, and the subgroups that share a tile.
struct CooperativeMatrices {
  int rows;
  int columns;
  int depth;
  int subgroups;

  auto operator<=>(const CooperativeMatrices&) const = default;
};

/// For a device with Vulkan 1.3 and the extension. Nothing if it has none that suit the shader, or
/// the build lacks that shader.
std::optional<CooperativeMatrices> find_cooperative_matrices(VkInstance instance,
                                                             VkPhysicalDevice device,
                                                             const VkPhysicalDeviceLimits& limits,
                                                             uint32_t subgroup_size);

/// Asks for all that the shader needs.
void enable_cooperative_matrices(VkPhysicalDeviceVulkan12Features& features,
                                 std::vector<const char*>& extensions);

}  // namespace russet::gpu
