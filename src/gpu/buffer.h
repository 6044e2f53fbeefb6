#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "gpu/device.h"

namespace russet::gpu {

/// A buffer with memory of its own. There are few: each holds many tensors.
class Buffer {
 public:
  enum class Reach { device, host };

  Buffer(Device& device, int64_t bytes, Reach reach);

  VkBuffer get() const { return buffer_.get(); }
  int64_t size() const { return size_; }
  /// Null unless the host can reach it.
  std::byte* data() const { return data_; }

  /// These wait until the device is done.
  void write(int64_t offset, std::span<const std::byte> contents) const;
  void fill_with_zeros() const;
  /// A copy that the host can reach.
  Buffer fetched() const;

 private:
  Device& device_;
  Owned<VkDeviceMemory, &vkFreeMemory> memory_;
  Owned<VkBuffer, &vkDestroyBuffer> buffer_;
  int64_t size_;
  std::byte* data_ = nullptr;
};

/// A part of a buffer.
struct Stored {
  std::shared_ptr<const Buffer> buffer;
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// Puts constants on the device, many to a buffer. A buffer lasts as long as any of them.
class ConstantStore {
 public:
  explicit ConstantStore(Device& device) : device_(device) {}

  Stored put(std::span<const std::byte> contents);
  /// Of all the buffers that it has made.
  int64_t bytes() const { return bytes_; }

 private:
  Device& device_;
  std::shared_ptr<const Buffer> latest_;
  int64_t used_ = 0;
  int64_t bytes_ = 0;
};

/// Of one tensor. A shader sees it as one range of a buffer, and counts its elements in 32 bits.
int64_t most_elements(const Device& device, int bits);

/// Rounded up to where the next tensor may start.
int64_t aligned(const Device& device, int64_t bytes);

}  // namespace russet::gpu
