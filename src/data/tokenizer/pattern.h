#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/tokenizer/regex.h"
#include "data/tokenizer/section.h"

namespace russet::data {

/// What Split and Replace look for: plain text, or a regular expression.
class Pattern {
 public:
  explicit Pattern(const Section& pattern);
  /// `literal` must not be empty.
  explicit Pattern(std::string literal) : literal_(std::move(literal)) {}
  explicit Pattern(Regex regex) : regex_(std::move(regex)) {}

  /// Empty for a regular expression.
  const std::string& literal() const { return literal_; }

  void find_all(std::string_view text, OnMatch on_match) const;
  std::string replace(std::string_view text, std::string_view content) const;

 private:
  std::string literal_;
  std::optional<Regex> regex_;
};

/// The Replace step, which is both a normalizer and a decoder.
struct Replacement {
  Replacement(const Section& step, Growth& growth);

  std::string operator()(std::string_view text) const { return pattern.replace(text, content); }

  Pattern pattern;
  std::string content;
};

}  // namespace russet::data
