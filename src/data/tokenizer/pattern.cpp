#include "data/tokenizer/pattern.h"

namespace russet::data {

Pattern::Pattern(const Section& pattern) {
  const Section expression = pattern["Regex"];
  pattern.allow_only({expression.is_null() ? "String" : "Regex"});
  if (expression.is_null()) {
    literal_ = pattern["String"].text();
    if (literal_.empty()) regex_.emplace("", pattern.name());
  } else {
    regex_.emplace(expression.text(), pattern.name());
  }
}

void Pattern::find_all(std::string_view text, OnMatch on_match) const {
  if (text.empty()) return;
  if (regex_) return regex_->find_all(text, on_match);
  for (size_t at = 0; (at = text.find(literal_, at)) != text.npos; at += literal_.size()) {
    on_match(at, at + literal_.size());
  }
}

std::string Pattern::replace(std::string_view text, std::string_view content) const {
  std::string result;
  size_t done = 0;
  find_all(text, [&](size_t start, size_t end) {
    result.append(text, done, start - done).append(content);
    done = end;
  });
  result.append(text, done);
  return result;
}

Replacement::Replacement(const Section& step, Growth& growth)
    : pattern(step["pattern"]), content(step["content"].text()) {
  step.allow_only({"type", "pattern", "content"});
  const auto added = static_cast<double>(content.size());
  const auto removed = static_cast<double>(pattern.literal().size());
  // A regular expression can match nothing, on both sides of a character.
  growth.multiply(removed > 0 ? added / removed : 1 + 2 * added, step);
}

}  // namespace russet::data
