#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "russet/fields.h"

namespace russet {

/// Text for a language model. It is cut into consecutive windows from its start, and each runs from
/// an empty state. The last may be shorter.
struct Text {
  /// UTF-8 text, or token ids in an .npy file.
  std::string path;
  /// Token ids, in place of a file.
  std::vector<int32_t> tokens;
  /// A tokenizer.json or its folder; empty for the one in or beside the model.
  std::string tokenizer;
  /// The tokens in a window. 0 is 512, or the model's context if that is less.
  int window = 0;
  /// The most windows to use. 0 is all.
  int max_samples = 0;

  RUSSET_FIELDS(path, tokens, tokenizer, window, max_samples)
};

}  // namespace russet
