#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/tokenizer/normalizer.h"
#include "data/tokenizer/pre_tokenizer.h"
#include "data/tokenizer/section.h"
#include "data/tokenizer/vocabulary.h"

namespace russet::data {

struct AddedToken {
  /// As it is looked for and decoded, so after the normalizer if `normalized`.
  std::string text;
  int32_t id = 0;
  bool special = false;
  bool normalized = false;
  /// It does not match next to a word's character.
  bool single_word = false;
  /// It takes in the white space on its left, or on its right.
  bool lstrip = false;
  bool rstrip = false;
};

/// Finds some tokens in a text: the leftmost first, and of those the longest.
class TokenFinder {
 public:
  TokenFinder() = default;
  explicit TokenFinder(std::vector<AddedToken> tokens);

  /// Appends to `ids` each token that it finds, and calls `on_rest` in turn for what lies between.
  void cut(TextPiece piece, std::vector<int32_t>& ids, OnPiece on_rest) const;

 private:
  const AddedToken* longest_at(std::string_view text) const;

  /// Sorted by their text.
  std::vector<AddedToken> tokens_;
  std::bitset<256> first_bytes_;
};

/// Tokens that are cut out of a text whole, before the model sees it.
class AddedTokens {
 public:
  AddedTokens(const Section& section, const Vocabulary& vocabulary, const Normalizer& normalizer);

  /// Null if there is none.
  const AddedToken* find(int32_t id) const;
  std::optional<int32_t> id_of(std::string_view content) const;
  /// One more than the largest id.
  int64_t end() const { return end_; }

  const TokenFinder& before_normalizing() const { return raw_; }
  const TokenFinder& after_normalizing() const { return normalized_; }

 private:
  std::map<std::string, int32_t, std::less<>> ids_;
  std::unordered_map<int32_t, AddedToken> tokens_;
  int64_t end_ = 0;
  TokenFinder raw_;
  TokenFinder normalized_;
};

}  // namespace russet::data
