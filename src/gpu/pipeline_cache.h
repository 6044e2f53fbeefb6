#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "backend/caching.h"
#include "gpu/device.h"
#include "ir/program.h"

namespace russet::gpu {

/// Keeps what the driver compiles for a function in Russet's cache, by device and driver.
class PipelineCache {
 public:
  /// `caching` may be null. The function must outlive this.
  PipelineCache(Device& device, const ir::Function& function, const backend::Caching* caching);

  /// For a pipeline that is about to be compiled. The first call reads any entry.
  VkPipelineCache get();

  bool has_unsaved_work() const { return is_unsaved_; }
  void save();

 private:
  std::string key() const;

  Device& device_;
  const ir::Function& function_;
  std::optional<backend::Caching> caching_;
  Owned<VkPipelineCache, &vkDestroyPipelineCache> cache_;
  std::atomic<bool> is_unsaved_ = false;
};

}  // namespace russet::gpu
