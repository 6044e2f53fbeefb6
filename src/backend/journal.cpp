#include "backend/journal.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/convert.h"

namespace russet::backend {
namespace {

int64_t bytes_of(const MutableTensorView& view) {
  return byte_size(view.dtype, view.shape.count());
}

}  // namespace

void Journal::overwrite(const MutableTensorView& state, const MutableTensorView& region,
                        const TensorView& contents) {
  if (region.shape.count() == 0) return;
  if (const auto found = mirrors_->find(state.data); found != mirrors_->end())
    found->second->is_current = false;
  if (Tally& tally = tally_of(state.data); !tally.is_whole) {
    // A loop may write without end. One copy of the whole state covers all later writes.
    tally.bytes += bytes_of(region) + int64_t{sizeof(Entry)};
    const bool saves_whole = tally.bytes >= bytes_of(state);
    save(saves_whole ? state : region);
    tally.is_whole = saves_whole;
  }
  backend_.copy(contents, region);
}

size_t Journal::checkpoint() {
  tallies_.clear();
  return entries_.size();
}

void Journal::roll_back(size_t checkpoint) {
  if (entries_.size() > checkpoint) outdate(*mirrors_);
  for (; entries_.size() > checkpoint; entries_.pop_back()) {
    const auto& [region, offset] = entries_.back();
    convert(TensorView::row_major(&saved_[offset], region.dtype, region.shape), region);
    used_ = offset;
  }
  tallies_.clear();
}

void Journal::commit() {
  entries_.clear();
  tallies_.clear();
  used_ = 0;
}

Journal::Tally& Journal::tally_of(const void* state) {
  const auto found = std::find_if(tallies_.begin(), tallies_.end(),
                                  [&](const Tally& tally) { return tally.state == state; });
  return found != tallies_.end() ? *found : tallies_.emplace_back(Tally{state});
}

void Journal::save(const MutableTensorView& region) {
  const size_t end = used_ + round_up(bytes_of(region), int64_t{sizeof(float)});
  if (end > saved_.size()) saved_.resize(end);
  backend_.copy({region.data, region.dtype, region.shape, region.strides},
                MutableTensorView::row_major(&saved_[used_], region.dtype, region.shape));
  entries_.push_back({region, used_});
  used_ = end;
}

}  // namespace russet::backend
