#include "data/tokenizer/added_tokens.h"

#include <algorithm>

#include "base/fail.h"
#include "data/tokenizer/unicode.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

/// It bounds the work at each byte of a text.
constexpr size_t kLongestAddedToken = 1024;

bool touches_word(std::string_view text, size_t start, size_t end) {
  return (start > 0 && is_word_character(previous_character(text, start))) ||
         (end < text.size() && is_word_character(next_character(text, end)));
}

/// The start of the white space that ends at `at`, but no less than `least`.
size_t start_of_space(std::string_view text, size_t at, size_t least) {
  for (size_t before = at; at > least && is_white_space(previous_character(text, before));) {
    at = before;
  }
  return at;
}

size_t end_of_space(std::string_view text, size_t at) {
  for (size_t after = at; at < text.size() && is_white_space(next_character(text, after));) {
    at = after;
  }
  return at;
}

}  // namespace

TokenFinder::TokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::erase_if(tokens_, [](const AddedToken& token) { return token.text.empty(); });
  std::sort(tokens_.begin(), tokens_.end(), [](const AddedToken& left, const AddedToken& right) {
    return std::tie(left.text, left.id) < std::tie(right.text, right.id);
  });
  for (const AddedToken& token : tokens_) first_bytes_.set(static_cast<uint8_t>(token.text[0]));
}

const AddedToken* TokenFinder::longest_at(std::string_view text) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  const AddedToken* longest = nullptr;
  // These are the tokens that start with the bytes before `at`.
  auto first = tokens_.begin();
  auto last = tokens_.end();
  for (size_t at = 0; at < text.size() && first != last; ++at) {
    const int byte = static_cast<uint8_t>(text[at]);
    const auto byte_of = [at](const AddedToken& token) {
      return at < token.text.size() ? static_cast<uint8_t>(token.text[at]) : -1;
    };
    first = std::partition_point(first, last, [&](auto& token) { return byte_of(token) < byte; });
    last = std::partition_point(first, last, [&](auto& token) { return byte_of(token) == byte; });
    if (first != last && first->text.size() == at + 1) longest = &*first;
  }
  return longest;
}

void TokenFinder::cut(TextPiece piece, std::vector<int32_t>& ids, OnPiece on_rest) const {
  const std::string_view text = piece.text;
  size_t done = 0;
  size_t space_end = 0;
  for (size_t at = 0; at < text.size();) {
    const AddedToken* token = longest_at(text.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    size_t start = at;
    at += token->text.size();
    if (token->single_word && touches_word(text, start, at)) continue;
    if (token->lstrip) start = start_of_space(text, start, done);
    if (start > done) on_rest(piece.part(done, start));
    ids.push_back(token->id);
    // The search goes on within the space that a token takes in, which is walked only once.
    if (token->rstrip) space_end = end_of_space(text, std::max(at, space_end));
    done = token->rstrip ? space_end : at;
  }
  if (done < text.size()) on_rest(piece.part(done, text.size()));
}

AddedTokens::AddedTokens(const Section& section, const Vocabulary& vocabulary,
                         const Normalizer& normalizer) {
  if (section.is_null()) return;
  for (const Section& entry : section.items()) {
    entry.allow_only({"id", "content", "special", "normalized", "single_word", "lstrip", "rstrip"});
    const std::string content = entry["content"].text();
    if (content.empty()) continue;
    AddedToken token{.special = entry["special"].flag(),
                     .normalized = entry["normalized"].flag(),
                     .single_word = entry["single_word"].flag(),
                     .lstrip = entry["lstrip"].flag(),
                     .rstrip = entry["rstrip"].flag()};
    token.text = token.normalized ? normalizer(content) : content;
    if (token.text.size() > kLongestAddedToken) {
      entry.refuse("so long a token", fmt::format("{} bytes", kLongestAddedToken));
    }
    // `tokenizers` numbers a new token by its place in the list, whatever id the file gives it.
    const std::optional<int32_t> known = vocabulary.id_of(content);
    token.id = id_of(content).value_or(known.value_or(std::max(end_, vocabulary.count())));
    require(known || !vocabulary.token_of(token.id),
            "{} would get the id {}, which model.vocab gives to another token", entry.name(),
            token.id);
    end_ = std::max<int64_t>(end_, token.id + 1);
    ids_[content] = token.id;
    tokens_[token.id] = token;
  }

  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  for (const auto& [id, token] : tokens_) (token.normalized ? normalized : raw).push_back(token);
  raw_ = TokenFinder(std::move(raw));
  normalized_ = TokenFinder(std::move(normalized));
}

const AddedToken* AddedTokens::find(int32_t id) const {
  const auto found = tokens_.find(id);
  return found != tokens_.end() ? &found->second : nullptr;
}

std::optional<int32_t> AddedTokens::id_of(std::string_view content) const {
  const auto found = ids_.find(content);
  return found != ids_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace russet::data
