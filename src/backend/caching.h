#pragma once

#include <functional>
#include <string>

#include "russet/cache.h"
#include "russet/error.h"

namespace russet::backend {

/// Where a compiler keeps its prepared weights, if there are enough of them to be worth it.
struct Caching {
  CacheOptions options;
  /// Unless this throws, the run goes on without the cache.
  std::function<void(const Error&)> on_failure;
  /// Told the size of each function's weights that are found or stored. May be empty.
  std::function<void(int64_t bytes)> on_entry;
  /// The model's path, for messages and labels. The session sets it.
  std::string model;
};

}  // namespace russet::backend
