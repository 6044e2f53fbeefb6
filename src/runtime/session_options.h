#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "backend/backend.h"

namespace russet::runtime {

/// ModelOptions, with the back end and the cache chosen. Sessions that are made from copies share
/// the back end and its threads.
struct SessionOptions {
  std::shared_ptr<backend::Backend> backend;
  std::string function;
  Precision precision = Precision::typed;
  uint64_t seed = 0;
  std::optional<backend::Caching> caching;
  /// If set, says which summary observers need of a watched value, or that they need its elements.
  std::function<std::optional<backend::SummaryRequest>(const ir::Function&, ir::ValueId)> summarize;
};

}  // namespace russet::runtime
