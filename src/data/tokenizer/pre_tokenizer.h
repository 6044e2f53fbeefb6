#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "data/tokenizer/section.h"

namespace russet::data {

/// A part of a text, which is never empty.
struct TextPiece {
  std::string_view text;
  /// Whether the whole text starts with it.
  bool is_first = false;

  TextPiece part(size_t start, size_t end) const {
    return {text.substr(start, end - start), is_first && start == 0};
  }
};

/// The piece lasts only for the call.
using OnPiece = FunctionRef<void(TextPiece)>;

/// Cuts a text into the words within which tokens merge.
class PreTokenizer {
 public:
  using Step = std::function<void(TextPiece, OnPiece)>;

  explicit PreTokenizer(const Section& section);

  void cut(TextPiece piece, OnPiece on_word) const { cut_from(0, piece, on_word); }

 private:
  void cut_from(size_t step, TextPiece piece, OnPiece on_word) const;

  std::vector<Step> steps_;
};

}  // namespace russet::data
