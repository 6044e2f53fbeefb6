#include "runtime/plan_cache.h"

#include <utility>

namespace russet::runtime {

std::shared_ptr<const Plan> PlanCache::find(std::string_view key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.end(), entries_, found->second);
  return found->second->plan;
}

void PlanCache::add(size_t segment, std::string_view key, std::shared_ptr<const Plan> plan) {
  const std::lock_guard lock(mutex_);
  if (const auto old = by_key_.find(key); old != by_key_.end()) erase(old->second);
  const int64_t bytes = plan->bytes() + std::ssize(key);
  const auto entry =
      entries_.insert(entries_.end(), {std::string(key), segment, bytes, std::move(plan)});
  by_key_.emplace(entry->key, entry);
  ++plans_of_segment_[segment];
  bytes_ += bytes;
  evict();
}

void PlanCache::evict() {
  auto entry = entries_.begin();
  while (bytes_ > limit_ && entries_.size() > plans_of_segment_.size()) {
    entry = plans_of_segment_[entry->segment] == 1 ? std::next(entry) : erase(entry);
  }
}

std::list<PlanCache::Entry>::iterator PlanCache::erase(std::list<Entry>::iterator entry) {
  --plans_of_segment_[entry->segment];
  bytes_ -= entry->bytes;
  by_key_.erase(entry->key);
  return entries_.erase(entry);
}

}  // namespace russet::runtime
