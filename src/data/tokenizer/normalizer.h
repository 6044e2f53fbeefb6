#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/tokenizer/section.h"

namespace russet::data {

/// Rewrites a text before it is cut into words.
class Normalizer {
 public:
  explicit Normalizer(const Section& section);

  std::string operator()(std::string_view text) const;

 private:
  std::vector<std::function<std::string(std::string_view)>> steps_;
};

}  // namespace russet::data
