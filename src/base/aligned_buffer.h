#pragma once

#include <cstddef>
#include <memory>

namespace russet {

/// Uninitialized memory on a cache-line boundary. Large buffers are mapped, so that they go back
/// to the system at once when they are freed.
class AlignedBuffer {
 public:
  static constexpr size_t kAlignment = 64;

  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t size);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return data_ ? data_.get_deleter().size : 0; }

 private:
  struct Release {
    size_t size;
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Release> data_;
};

}  // namespace russet
