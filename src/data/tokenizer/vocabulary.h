#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/name_table.h"

namespace russet::data {

/// Tokens and their ids, in both directions.
class Vocabulary {
 public:
  /// Sixteen times the size of Gemma's. It bounds the table that one stray id can ask for.
  static constexpr int64_t kMostIds = int64_t{1} << 22;

  /// Throws if the token or the id is taken, or the id is out of range.
  void add(std::string_view token, int64_t id);

  std::optional<int32_t> id_of(std::string_view token) const {
    const int32_t* id = ids_.find(token);
    return id != nullptr ? std::optional(*id) : std::nullopt;
  }
  std::optional<std::string_view> token_of(int64_t id) const;

  /// The number of tokens, which is less than end() if the ids have gaps.
  int64_t count() const { return static_cast<int64_t>(ends_.size()) - 1; }
  /// One more than the largest id.
  int64_t end() const { return static_cast<int64_t>(places_.size()); }

 private:
  NameTable<int32_t> ids_;
  /// The tokens in the order of their arrival, and where each ends.
  std::string text_;
  std::vector<size_t> ends_ = {0};
  /// For each id, its place in `ends_`, or 0 if it has no token.
  std::vector<int32_t> places_;
};

}  // namespace russet::data
