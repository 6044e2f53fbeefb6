#pragma once

#include <map>
#include <optional>

#include "gpu/commands.h"
#include "gpu/schedule.h"

namespace russet::gpu {

/// A schedule with its memory, descriptors and commands, so that a run only submits them. They are
/// recorded anew only when other states are lent. It serves one thread at a time.
class Recording {
 public:
  /// `store` takes the parameters. `cache` is as for Device::pipeline().
  Recording(Device& device, Schedule schedule, ConstantStore& store,
            FunctionRef<VkPipelineCache()> cache);

  const Schedule& schedule() const { return schedule_; }
  /// An estimate, without what is in the store.
  int64_t bytes() const;
  std::byte* in_exchange(RegionId id) const {
    return exchange_.data() + schedule_.regions[id].offset;
  }

  /// Fits the steps to a run, or throws WrongGuess.
  void follow(backend::Arguments arguments);
  /// The buffer must last until the run is over.
  void lend(RegionId id, const std::shared_ptr<const Buffer>& buffer);
  void run() { recorded().run(); }
  /// For timing it.
  Commands step_alone(size_t index);

 private:
  /// What Vulkan needs for a step that has a shader.
  struct Dispatch {
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkDescriptorSet set = VK_NULL_HANDLE;
    /// In the exchange if the step follows its runs.
    RegionId parameters = 0;
  };

  std::vector<Dispatch> place_parameters(ConstantStore& store);
  VkDescriptorBufferInfo range_of(RegionId id) const;
  void describe_buffers(size_t index) const;
  void record(VkCommandBuffer commands, size_t index) const;
  const Commands& recorded();

  Device& device_;
  Schedule schedule_;
  std::vector<Dispatch> dispatches_;
  const Buffer arena_;
  const Buffer exchange_;
  Owned<VkDescriptorPool, &vkDestroyDescriptorPool> pool_;
  std::map<RegionId, std::weak_ptr<const Buffer>> lent_;
  std::optional<Commands> commands_;
};

}  // namespace russet::gpu
