#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace russet {

/// A map from names that only grows. It keeps them in a few flat arrays, so that its cost for each
/// name stays level in a function of a million values, where a node for each would miss the cache.
template <typename T>
class NameTable {
 public:
  /// Null if there is none. It lasts until the next add().
  const T* find(std::string_view name) const {
    const uint32_t index = slots_[slot_of(name, hash_of(name))].index;
    return index == 0 ? nullptr : &entries_[index - 1].value;
  }

  /// Adds the name unless it is there. Returns its value, and whether it is new.
  std::pair<T*, bool> add(std::string_view name, T value = {}) {
    if (2 * entries_.size() >= slots_.size()) grow();
    const uint32_t hash = hash_of(name);
    Slot& slot = slots_[slot_of(name, hash)];
    const bool is_new = slot.index == 0;
    if (is_new) {
      entries_.push_back({text_.size(), name.size(), std::move(value)});
      text_ += name;
      slot = {hash, static_cast<uint32_t>(entries_.size())};
    }
    return {&entries_[slot.index - 1].value, is_new};
  }

 private:
  struct Entry {
    size_t start;
    size_t length;
    T value;
  };

  struct Slot {
    uint32_t hash = 0;
    /// One more than the entry's, or 0 if the slot is free.
    uint32_t index = 0;
  };

  static uint32_t hash_of(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  /// Where the name is, or would go.
  size_t slot_of(std::string_view name, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.index == 0) return at;
      if (slot.hash != hash) continue;
      const Entry& entry = entries_[slot.index - 1];
      if (std::string_view(text_).substr(entry.start, entry.length) == name) return at;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.index == 0) continue;
      size_t at = slot.hash & (slots_.size() - 1);
      while (slots_[at].index != 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(8);
  std::vector<Entry> entries_;
  std::string text_;
};

}  // namespace russet
