#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/fork_safe_mutex.h"
#include "runtime/plan.h"

namespace russet::runtime {

/// Plans by key, of which the least recently used go once they pass a size. The latest plan of each
/// segment always stays, so a model with fixed shapes is planned once, however large it is.
class PlanCache {
 public:
  static constexpr int64_t kDefaultBytes = int64_t{16} << 20;

  explicit PlanCache(int64_t limit = kDefaultBytes) : limit_(limit) {}

  /// Null on a miss. It allocates nothing.
  std::shared_ptr<const Plan> find(std::string_view key);
  /// Replaces any plan that has the key.
  void add(size_t segment, std::string_view key, std::shared_ptr<const Plan> plan);

 private:
  struct Entry {
    std::string key;
    size_t segment;
    int64_t bytes;
    std::shared_ptr<const Plan> plan;
  };

  void evict();
  std::list<Entry>::iterator erase(std::list<Entry>::iterator entry);

  const int64_t limit_;
  ForkSafeMutex mutex_;
  /// The most recently used come last.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  std::unordered_map<size_t, int> plans_of_segment_;
  int64_t bytes_ = 0;
};

}  // namespace russet::runtime
