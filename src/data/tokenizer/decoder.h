#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/tokenizer/section.h"

namespace russet::data {

/// Turns tokens into text. It holds its place in one text, so each text takes a copy of a new one.
class Decoder {
 public:
  using Tokens = std::vector<std::string>;
  /// Rewrites the next tokens in place. Unless they are the last, it may hold some text back.
  using Step = std::function<void(Tokens& tokens, bool are_last)>;

  explicit Decoder(const Section& section);

  /// The text that the next tokens add, which is valid UTF-8.
  std::string decode(Tokens tokens, bool are_last);

 private:
  std::vector<Step> steps_;
};

}  // namespace russet::data
