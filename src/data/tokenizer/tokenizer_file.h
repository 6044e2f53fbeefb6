#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "data/tokenizer/vocabulary.h"

namespace russet::data {

/// Pairs of tokens, the first to merge first.
struct MergeList {
  /// All the tokens, and where each ends. Merge `i` is tokens `2 * i` and `2 * i + 1`.
  std::string text;
  std::vector<size_t> ends = {0};
};

/// A parsed tokenizer.json. Its two large tables never become JSON values, which would take
/// several times the time and the memory.
struct TokenizerFile {
  explicit TokenizerFile(std::string_view text);

  /// In it, `model.vocab` and `model.merges` are empty.
  nlohmann::json settings;
  Vocabulary vocabulary;
  MergeList merges;
};

}  // namespace russet::data
