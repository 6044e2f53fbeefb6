#pragma once

#include <string>

#include "data/tokenizer/section.h"

namespace russet::data {

/// The settings of Metaspace, which is both a pre-tokenizer and a decoder.
struct Metaspace {
  enum class Prepend { always, first, never };

  explicit Metaspace(const Section& step);

  /// The character that stands for a space.
  std::string replacement;
  /// Which pieces of a text get one in front.
  Prepend prepend = Prepend::always;
  /// Whether each starts a word.
  bool split;
};

}  // namespace russet::data
