#pragma once

#include <string>
#include <vector>

#include "gpu/cooperative.h"
#include "russet/devices.h"

namespace russet::gpu {

/// A physical device.
struct Adapter {
  VkPhysicalDevice handle;
  VkPhysicalDeviceLimits limits;
  VkPhysicalDeviceMemoryProperties memory;
  VkDeviceSize largest_allocation;
  /// How often all the loops of one thread may go round.
  int64_t most_loop_turns;
  uint32_t queue_family;
  bool is_portability_subset;
  /// Differs between any two that cannot share compiled pipelines.
  std::string driver;
  DeviceInfo info;
  std::optional<CooperativeMatrices> matrices;
};

struct Adapters {
  std::vector<Adapter> all;
  /// Why there is none.
  std::string obstacle;
};

/// Loads Vulkan on the first call, and keeps it for the life of the process.
const Adapters& adapters();

}  // namespace russet::gpu
