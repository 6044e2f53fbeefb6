#pragma once

#include <cstdint>
#include <vector>

#include "data/tokenizer/section.h"

namespace russet::data {

/// The special tokens that go around a text.
struct PostProcessor {
  /// Its ids must be below `size`.
  PostProcessor(const Section& section, int64_t size);

  std::vector<int32_t> before;
  std::vector<int32_t> after;
};

}  // namespace russet::data
