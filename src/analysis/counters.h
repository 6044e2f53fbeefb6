#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace russet::analysis {

/// An array of counts that takes a byte for each until one passes 255. A model may have tens of
/// thousands of small tensors, whose histograms are nearly empty.
template <typename Count>
class Counters {
 public:
  explicit Counters(size_t size = 0) : low_bytes_(size) {}

  size_t size() const { return low_bytes_.size(); }
  /// Appends zeros, and keeps no spare room.
  void grow(size_t size) {
    grow(low_bytes_, size);
    if (!carries_.empty()) grow(carries_, size);
  }

  Count operator[](size_t index) const {
    return low_bytes_[index] + (carries_.empty() ? 0 : carries_[index]);
  }

  /// Adds one to the count at `first + place`, for each of the places.
  void increment(size_t first, std::span<const int32_t> places) {
    uint8_t* const low_bytes = low_bytes_.data() + first;
#pragma GCC unroll 4
    for (const int64_t place : places) {
      if (++low_bytes[place] == 0) [[unlikely]]
        carry(first + place, 256);
    }
  }

  void add(size_t index, Count amount) {
    const Count sum = low_bytes_[index] + amount;
    low_bytes_[index] = static_cast<uint8_t>(sum);
    if (sum > 255) carry(index, sum - low_bytes_[index]);
  }

  bool operator==(const Counters&) const = default;

 private:
  template <typename T>
  static void grow(std::vector<T>& items, size_t size) {
    items.reserve(size);
    items.resize(size);
  }

  void carry(size_t index, Count amount) {
    if (carries_.empty()) grow(carries_, size());
    carries_[index] += amount;
  }

  std::vector<uint8_t> low_bytes_;
  /// The rest of each count, a multiple of 256. Empty while all are zero.
  std::vector<Count> carries_;
};

}  // namespace russet::analysis
