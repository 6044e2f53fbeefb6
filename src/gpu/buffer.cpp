#include "gpu/buffer.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "gpu/commands.h"

namespace russet::gpu {
namespace {

/// The first of the `allowed` types that has all the `wanted` properties, or else the `needed`
/// ones.
uint32_t memory_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed,
                     VkMemoryPropertyFlags needed, VkMemoryPropertyFlags wanted) {
  for (const VkMemoryPropertyFlags flags : {needed | wanted, needed}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1U) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags)
        return type;
    }
  }
  fail(ErrorCode::system, "the GPU has no memory of the kind that Vulkan promises");
}

}  // namespace

Buffer::Buffer(Device& device, int64_t bytes, Reach reach)
    : device_(device), size_(std::max<int64_t>(bytes, 4)) {
  const std::string action = fmt::format("allocate {} bytes", size_);
  if (std::cmp_greater(size_, device.adapter().largest_allocation))
    check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action);
  buffer_ = {device.get(), vkCreateBuffer,
             VkBufferCreateInfo{
                 .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                 .size = static_cast<VkDeviceSize>(size_),
                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                          VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
             action};
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device.get(), get(), &needs);
  const bool is_mapped = reach == Reach::host;
  const uint32_t type = memory_type(
      device.adapter().memory, needs.memoryTypeBits,
      is_mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0,
      is_mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  memory_ = {
      device.get(), vkAllocateMemory,
      VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type},
      action};
  check(vkBindBufferMemory(device.get(), get(), memory_.get(), 0), action);
  void* mapped = nullptr;
  if (is_mapped)
    check(vkMapMemory(device.get(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped), action);
  data_ = static_cast<std::byte*>(mapped);
}

void Buffer::write(int64_t offset, std::span<const std::byte> contents) const {
  const Buffer staging(device_, aligned(device_, std::ssize(contents)), Reach::host);
  std::ranges::copy(contents, staging.data());
  const VkBufferCopy copy{0, static_cast<VkDeviceSize>(offset),
                          static_cast<VkDeviceSize>(staging.size())};
  Commands(device_, [&](VkCommandBuffer commands) {
    vkCmdCopyBuffer(commands, staging.get(), get(), 1, &copy);
  }).run();
}

void Buffer::fill_with_zeros() const {
  Commands(device_, [&](VkCommandBuffer commands) {
    vkCmdFillBuffer(commands, get(), 0, VK_WHOLE_SIZE, 0);
  }).run();
}

Buffer Buffer::fetched() const {
  Buffer staging(device_, size_, Reach::host);
  const VkBufferCopy all{0, 0, static_cast<VkDeviceSize>(size_)};
  Commands(device_, [&](VkCommandBuffer commands) {
    vkCmdCopyBuffer(commands, get(), staging.get(), 1, &all);
  }).run();
  return staging;
}

Stored ConstantStore::put(std::span<const std::byte> contents) {
  // Buffers double, so that a small model takes little and a large one few allocations.
  constexpr int64_t kLeastBuffer = 1 << 14;
  constexpr int64_t kLargestStep = 1 << 26;
  const int64_t bytes = aligned(device_, std::ssize(contents));
  if (!latest_ || used_ + bytes > latest_->size()) {
    latest_ = std::make_shared<const Buffer>(
        device_, std::max(bytes, std::clamp(bytes_, kLeastBuffer, kLargestStep)),
        Buffer::Reach::device);
    used_ = 0;
    bytes_ += latest_->size();
  }
  latest_->write(used_, contents);
  return {latest_, std::exchange(used_, used_ + bytes), bytes};
}

int64_t most_elements(const Device& device, int bits) {
  const int64_t alignment = aligned(device, 1);
  const int64_t range = device.adapter().limits.maxStorageBufferRange / alignment * alignment;
  return std::min<int64_t>(range * 8 / bits, INT32_MAX / 2);
}

int64_t aligned(const Device& device, int64_t bytes) {
  const VkPhysicalDeviceLimits& limits = device.adapter().limits;
  const VkDeviceSize alignment =
      std::max({limits.minStorageBufferOffsetAlignment, limits.minUniformBufferOffsetAlignment,
                VkDeviceSize{16}});
  return round_up(std::max<int64_t>(bytes, 1), static_cast<int64_t>(alignment));
}

}  // namespace russet::gpu
