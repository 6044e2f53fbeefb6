#include "cpu/arena.h"

#include <map>
#include <set>
#include <utility>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"

namespace russet::cpu {
namespace {

/// Hands out ranges of a block that grows at its end.
class FreeList {
 public:
  int64_t end() const { return end_; }

  /// From the smallest gap that fits.
  int64_t take(int64_t size) {
    const auto best = by_size_.lower_bound({size, 0});
    if (best == by_size_.end()) return grow(size);
    const auto [available, offset] = *best;
    remove(gaps_.find(offset));
    if (available > size) add(offset + size, available - size);
    return offset;
  }

  void give_back(int64_t offset, int64_t size) {
    const int64_t start = extend_back(offset);
    int64_t end = offset + size;
    if (const auto next = gaps_.find(end); next != gaps_.end()) {
      end += next->second;
      remove(next);
    }
    add(start, end - start);
  }

 private:
  using Gaps = std::map<int64_t, int64_t>;  // Sizes by offset.

  int64_t grow(int64_t size) {
    const int64_t offset = extend_back(end_);
    end_ = checked_add(offset, size);
    return offset;
  }

  /// Takes over the gap that ends at `offset`, if there is one, and returns where that starts.
  int64_t extend_back(int64_t offset) {
    auto gap = gaps_.lower_bound(offset);
    if (gap == gaps_.begin()) return offset;
    const auto [start, size] = *--gap;
    if (start + size != offset) return offset;
    remove(gap);
    return start;
  }

  void add(int64_t offset, int64_t size) {
    gaps_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  void remove(Gaps::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    gaps_.erase(gap);
  }

  Gaps gaps_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

template <typename Visit>
void for_each_temporary(const Schedule& schedule, const Step& step, Visit visit) {
  for (const auto* ids : {&step.writes, &step.reads}) {
    for (const BufferId id : *ids) {
      const Buffer& buffer = schedule.buffers[id];
      if (buffer.kind != Buffer::Kind::temporary || buffer.bytes == 0) continue;
      visit(id, round_up(buffer.bytes, AlignedBuffer::kAlignment));
    }
  }
}

}  // namespace

ArenaLayout lay_out_arena(const Schedule& schedule) {
  std::vector<int> uses_left(schedule.buffers.size());
  for (const Step& step : schedule.steps) {
    for_each_temporary(schedule, step, [&](BufferId id, int64_t) { ++uses_left[id]; });
  }

  FreeList memory;
  std::vector<int64_t> offsets(schedule.buffers.size());
  std::vector<bool> placed(schedule.buffers.size());
  for (const Step& step : schedule.steps) {
    for_each_temporary(schedule, step, [&](BufferId id, int64_t size) {
      if (!placed[id]) offsets[id] = memory.take(size);
      placed[id] = true;
    });
    for_each_temporary(schedule, step, [&](BufferId id, int64_t size) {
      if (--uses_left[id] == 0) memory.give_back(offsets[id], size);
    });
  }
  return {std::move(offsets), memory.end()};
}

}  // namespace russet::cpu
