#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/name_table.h"
#include "data/tokenizer/section.h"
#include "data/tokenizer/vocabulary.h"

namespace russet::data {

struct MergeList;

/// Byte-pair encoding: a word starts as characters, and neighbours merge in the order of a list.
class Bpe {
 public:
  Bpe(const Section& model, Vocabulary vocabulary, const MergeList& merges);

  const Vocabulary& vocabulary() const { return vocabulary_; }

  /// Encodes the words of one text.
  class Encoder;

 private:
  static constexpr int32_t kNone = -1;

  struct Merge {
    int32_t left = kNone;
    int32_t right = kNone;
    int32_t rank = kNone;
    int32_t result = kNone;
  };

  void read_merges(const MergeList& list);
  /// Where the pair's merge is, or would go.
  size_t slot_of(int32_t left, int32_t right) const;
  const Merge& merge_of(int32_t left, int32_t right) const { return merges_[slot_of(left, right)]; }

  Vocabulary vocabulary_;
  /// A hash table with open addressing.
  std::vector<Merge> merges_;
  /// The tokens for the bytes of a character that has none of its own.
  std::array<std::optional<int32_t>, 256> byte_ids_;
  std::optional<int32_t> unknown_id_;
  bool fuse_unknown_ = false;
  /// Whether a word that is a token is taken whole.
  bool ignore_merges_ = false;
};

class Bpe::Encoder {
 public:
  /// Others may append to `ids` too, but not change what it holds.
  Encoder(const Bpe& model, std::vector<int32_t>& ids) : model_(model), ids_(ids) {}

  /// Appends the word's tokens, in O(n log n).
  void encode(std::string_view word);

 private:
  /// A node of a linked list. One that has merged into its left neighbour has no id.
  struct Symbol {
    int32_t id;
    int32_t previous;
    int32_t next;
  };

  struct Stretch {
    size_t start = 0;
    size_t end = 0;
  };

  void spell(std::string_view word);
  void add_symbol(int32_t id);
  void offer(int32_t left);
  void merge_all();

  const Bpe& model_;
  std::vector<int32_t>& ids_;
  std::vector<Symbol> symbols_;
  /// A heap of the merges on offer: the rank in the high half, the left symbol in the low one.
  std::vector<uint64_t> offers_;
  /// Where `ids_` holds the tokens of short words that came before.
  NameTable<Stretch> seen_;
};

}  // namespace russet::data
