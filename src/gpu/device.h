#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/function_ref.h"
#include "gpu/adapters.h"
#include "gpu/shader_code.h"
#include "gpu/shaders/parameters.h"

namespace russet::gpu {

/// What is fixed when a shader is compiled, in the order of the constants' ids.
struct Specialization {
  int variant = 0;
  int result_storage = kWords;
  int input_storages = 0;
  std::array<int, kMaxSteps> steps = {};
  CooperativeMatrices matrices = {};

  auto operator<=>(const Specialization&) const = default;
};

/// A logical device, with its queue and its pipelines. Several threads may use one at once.
class Device : public std::enable_shared_from_this<Device> {
 public:
  /// The one that all models share. It stays open, so that its shaders are compiled once, unless it
  /// is lost. Without a number, it is the best that can be used.
  static std::shared_ptr<Device> open(std::optional<int> number);
  explicit Device(const Adapter& adapter);

  VkDevice get() const { return device_.get(); }
  const Adapter& adapter() const { return adapter_; }
  /// Every shader has the same bindings.
  const VkDescriptorSetLayout& bindings() const { return bindings_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }
  /// `cache` is asked only if the pipeline is new, and may give null.
  VkPipeline pipeline(Shader shader, const Specialization& constants,
                      FunctionRef<VkPipelineCache()> cache);

  /// Returns, or throws, only once the device is done with the commands.
  void run(VkCommandBuffer commands, VkFence fence);

 private:
  const Adapter& adapter_;
  const std::unique_ptr<VkDevice_T, void (*)(VkDevice)> device_;
  Owned<VkDescriptorSetLayout, &vkDestroyDescriptorSetLayout> bindings_;
  Owned<VkPipelineLayout, &vkDestroyPipelineLayout> layout_;
  std::mutex pipelines_mutex_;
  std::map<std::pair<Shader, Specialization>, Owned<VkPipeline, &vkDestroyPipeline>> pipelines_;
  std::mutex queue_mutex_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace russet::gpu
