#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace russet::data {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

struct Utf8Scan {
  /// The number of bytes at the start that are whole characters.
  size_t valid = 0;
  /// The number after those that one U+FFFD would replace. It is 0 if nothing follows, or only the
  /// beginning of a character.
  size_t malformed = 0;
};

Utf8Scan scan_utf8(std::string_view bytes);

// These take valid UTF-8.

/// The character that starts at `at`, which moves past it.
inline char32_t next_character(std::string_view text, size_t& at) {
  char32_t code = static_cast<unsigned char>(text[at++]);
  if (code < 0x80) return code;
  unsigned following = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
  code &= 0x3FU >> following;
  for (; following > 0; --following) code = code << 6U | (text[at++] & 0x3FU);
  return code;
}

/// The character that ends at `at`, which moves to its start.
char32_t previous_character(std::string_view text, size_t& at);
bool is_one_character(std::string_view text);
void append_character(std::string& text, char32_t code);

}  // namespace russet::data
