#include "data/tokenizer/bpe.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "data/tokenizer/byte_tokens.h"
#include "data/tokenizer/tokenizer_file.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

void check_is_plain_bpe(const Section& model) {
  // Older files leave the type out.
  if (model["type"].is_null()) {
    if (model["merges"].is_null()) model.refuse("a model without merges", "BPE");
  } else if (model.type() != "BPE") {
    model.refuse(model.type(), "BPE");
  }
  model.allow_only({"type", "vocab", "merges", "unk_token", "fuse_unk", "byte_fallback",
                    "ignore_merges", "dropout", "continuing_subword_prefix", "end_of_word_suffix"});
  // The tables' entries have been taken out, so these check only that they were there.
  model["vocab"].allow_only({});
  model["merges"].items();
  if (const Section dropout = model["dropout"]; !dropout.is_null() && dropout.number() != 0) {
    dropout.refuse("skipping merges at random", "null");
  }
  for (const Section& affix : {model["continuing_subword_prefix"], model["end_of_word_suffix"]}) {
    if (!affix.is_null() && !affix.text().empty()) affix.refuse("'" + affix.text() + "'", "null");
  }
}

}  // namespace

Bpe::Bpe(const Section& model, Vocabulary vocabulary, const MergeList& merges)
    : vocabulary_(std::move(vocabulary)) {
  check_is_plain_bpe(model);
  fuse_unknown_ = model["fuse_unk"].flag(false);
  ignore_merges_ = model["ignore_merges"].flag(false);
  if (const Section unknown = model["unk_token"]; !unknown.is_null()) {
    // Byte-level files often name one that they lack, and never need it.
    unknown_id_ = vocabulary_.id_of(unknown.text()).value_or(kNone);
  }
  if (model["byte_fallback"].flag(false)) {
    for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
      byte_ids_[byte] = vocabulary_.id_of(to_byte_fallback(byte));
    }
  }
  read_merges(merges);
}

void Bpe::read_merges(const MergeList& list) {
  const size_t count = list.ends.size() / 2;
  require(count <= INT32_MAX, "model.merges is too long");
  merges_.resize(std::bit_ceil(count + count / 2 + 1));
  for (size_t rank = 0; rank < count; ++rank) {
    const auto id_between = [&](size_t first, size_t last) {
      const size_t start = list.ends[2 * rank + first];
      const std::string_view token(&list.text[start], list.ends[2 * rank + last] - start);
      const std::optional<int32_t> id = vocabulary_.id_of(token);
      require(id.has_value(), "model.merges[{}] needs the token '{}', which model.vocab lacks",
              rank, token);
      return *id;
    };
    const Merge merge{id_between(0, 1), id_between(1, 2), static_cast<int32_t>(rank),
                      id_between(0, 2)};
    merges_[slot_of(merge.left, merge.right)] = merge;
  }
}

size_t Bpe::slot_of(int32_t left, int32_t right) const {
  const uint64_t pair = static_cast<uint64_t>(left) * Vocabulary::kMostIds + right;
  for (size_t at = pair * 0x9E3779B97F4A7C15U >> 32U;; ++at) {
    at &= merges_.size() - 1;
    const Merge& merge = merges_[at];
    if (merge.rank == kNone || (merge.left == left && merge.right == right)) return at;
  }
}

void Bpe::Encoder::encode(std::string_view word) {
  if (model_.ignore_merges_) {
    if (const auto id = model_.vocabulary_.id_of(word)) return ids_.push_back(*id);
  }
  constexpr size_t kLongestRemembered = 64;
  Stretch* stretch = nullptr;
  if (word.size() <= kLongestRemembered) {
    const auto [known, is_new] = seen_.add(word);
    if (!is_new) {
      for (size_t at = known->start; at < known->end; ++at) ids_.push_back(ids_[at]);
      return;
    }
    stretch = known;
  }

  if (word.size() >= INT32_MAX) {
    fail(ErrorCode::unsupported, "the text has a word of {} bytes, above the limit of 2 GiB",
         word.size());
  }
  spell(word);
  merge_all();
  const size_t start = ids_.size();
  for (const Symbol& symbol : symbols_) {
    if (symbol.id != kNone) ids_.push_back(symbol.id);
  }
  if (stretch != nullptr) *stretch = {start, ids_.size()};
}

void Bpe::Encoder::spell(std::string_view word) {
  symbols_.clear();
  // As in `tokenizers`, an unknown token waits for the next character that has a token.
  bool owes_unknown = false;
  const auto settle = [&] {
    if (std::exchange(owes_unknown, false)) add_symbol(*model_.unknown_id_);
  };
  const auto byte_id = [&](char byte) { return model_.byte_ids_[static_cast<uint8_t>(byte)]; };
  for (size_t at = 0; at < word.size();) {
    const size_t start = at;
    next_character(word, at);
    const std::string_view character = word.substr(start, at - start);
    if (const auto id = model_.vocabulary_.id_of(character)) {
      settle();
      add_symbol(*id);
    } else if (std::all_of(character.begin(), character.end(), byte_id)) {
      for (const char byte : character) add_symbol(*byte_id(byte));
    } else if (model_.unknown_id_) {
      require(*model_.unknown_id_ != kNone,
              "'{}' has no token, and model.unk_token is not in model.vocab", character);
      if (!model_.fuse_unknown_) settle();
      owes_unknown = true;
    }
  }
  settle();
  if (!symbols_.empty()) symbols_.back().next = kNone;
}

void Bpe::Encoder::add_symbol(int32_t id) {
  const auto place = static_cast<int32_t>(symbols_.size());
  symbols_.push_back({id, place - 1, place + 1});
}

void Bpe::Encoder::offer(int32_t left) {
  if (left == kNone || symbols_[left].next == kNone) return;
  const int32_t rank = model_.merge_of(symbols_[left].id, symbols_[symbols_[left].next].id).rank;
  if (rank == kNone) return;
  offers_.push_back(static_cast<uint64_t>(rank) << 32U | static_cast<uint32_t>(left));
  std::push_heap(offers_.begin(), offers_.end(), std::greater());
}

void Bpe::Encoder::merge_all() {
  for (int32_t left = 0; left < std::ssize(symbols_); ++left) offer(left);
  for (size_t taken = 0; !offers_.empty(); ++taken) {
    if (taken % 4096 == 0) Heartbeat::beat();
    std::pop_heap(offers_.begin(), offers_.end(), std::greater());
    const auto rank = static_cast<int32_t>(offers_.back() >> 32U);
    const auto place = static_cast<int32_t>(offers_.back());
    offers_.pop_back();

    // An offer lapses when either of its symbols merges elsewhere.
    Symbol& left = symbols_[place];
    if (left.id == kNone || left.next == kNone) continue;
    Symbol& right = symbols_[left.next];
    const Merge& merge = model_.merge_of(left.id, right.id);
    if (merge.rank != rank) continue;

    left.id = merge.result;
    left.next = right.next;
    right.id = kNone;
    if (left.next != kNone) symbols_[left.next].previous = place;
    offer(left.previous);
    offer(place);
  }
}

}  // namespace russet::data
