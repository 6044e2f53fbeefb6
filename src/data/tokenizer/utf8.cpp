#include "data/tokenizer/utf8.h"

#include <utf8proc.h>

namespace russet::data {

// utf8proc says that bytes are malformed, but not how many, nor whether more could mend them.
Utf8Scan scan_utf8(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const auto lead = static_cast<uint8_t>(bytes[at]);
    if (lead < 0x80) {
      ++at;
      continue;
    }
    if (lead < 0xC2 || lead > 0xF4) return {at, 1};
    const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
    uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (size_t taken = 1; taken < length; ++taken, least = 0x80, most = 0xBF) {
      if (at + taken == bytes.size()) return {at, 0};
      const auto byte = static_cast<uint8_t>(bytes[at + taken]);
      if (byte < least || byte > most) return {at, taken};
    }
    at += length;
  }
  return {bytes.size(), 0};
}

char32_t previous_character(std::string_view text, size_t& at) {
  do --at;
  while ((text[at] & 0xC0U) == 0x80U);
  size_t start = at;
  return next_character(text, start);
}

bool is_one_character(std::string_view text) {
  size_t end = 0;
  if (!text.empty()) next_character(text, end);
  return end > 0 && end == text.size();
}

void append_character(std::string& text, char32_t code) {
  uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(static_cast<int32_t>(code), bytes));
}

}  // namespace russet::data
