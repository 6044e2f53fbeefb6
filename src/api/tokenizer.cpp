#include "russet/tokenizer.h"

#include "data/tokenizer/tokenizer.h"

namespace russet {

struct Tokenizer::Loaded : data::Tokenizer {
  using data::Tokenizer::Tokenizer;
};

Tokenizer::Tokenizer(const std::string& path) : loaded_(std::make_shared<const Loaded>(path)) {}

std::vector<int32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  return loaded_->encode(text, add_special_tokens);
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const { return loaded_->decode(ids); }

int64_t Tokenizer::size() const { return loaded_->size(); }

}  // namespace russet
