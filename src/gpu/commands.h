#pragma once

#include "base/function_ref.h"
#include "gpu/device.h"

namespace russet::gpu {

/// Commands that are recorded once, and run by one thread at a time.
class Commands {
 public:
  /// The host, and any later commands, see all that these write.
  Commands(Device& device, FunctionRef<void(VkCommandBuffer)> record);

  void run() const { device_.run(buffer_, fence_.get()); }

 private:
  Device& device_;
  Owned<VkCommandPool, &vkDestroyCommandPool> pool_;
  Owned<VkFence, &vkDestroyFence> fence_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
};

/// Has what follows wait for all that came before.
void record_barrier(VkCommandBuffer commands);

}  // namespace russet::gpu
