#include "data/tokenizer/vocabulary.h"

#include "base/fail.h"

namespace russet::data {

void Vocabulary::add(std::string_view token, int64_t id) {
  require(id >= 0 && id < kMostIds, "the token '{}' has the id {}, but ids must be from 0 to {}",
          token, id, kMostIds - 1);
  if (const auto other = token_of(id)) {
    fail(ErrorCode::bad_model, "the tokens '{}' and '{}' both have the id {}", *other, token, id);
  }
  require(ids_.add(token, static_cast<int32_t>(id)).second, "the token '{}' is listed twice",
          token);
  if (id >= end()) places_.resize(id + 1);
  places_[id] = static_cast<int32_t>(ends_.size());
  text_ += token;
  ends_.push_back(text_.size());
}

std::optional<std::string_view> Vocabulary::token_of(int64_t id) const {
  if (id < 0 || id >= end() || places_[id] == 0) return std::nullopt;
  const size_t start = ends_[places_[id] - 1];
  return std::string_view(text_).substr(start, ends_[places_[id]] - start);
}

}  // namespace russet::data
