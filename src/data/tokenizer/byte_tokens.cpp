#include "data/tokenizer/byte_tokens.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

/// Visible Latin-1 characters stand for themselves, and the other bytes follow from U+0100 on.
constexpr auto kCharacterOfByte = [] {
  std::array<char16_t, 256> characters{};
  char16_t spare = 0x100;
  for (char16_t byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = is_visible ? byte : spare++;
  }
  return characters;
}();

constexpr auto kByteOfCharacter = [] {
  std::array<int16_t, kCharacterOfByte[0xAD] + 1> bytes{};
  bytes.fill(-1);
  for (int16_t byte = 0; byte < 256; ++byte) bytes[kCharacterOfByte[byte]] = byte;
  return bytes;
}();

}  // namespace

std::string to_byte_level(std::string_view bytes) {
  std::string token;
  for (const char byte : bytes) {
    const char16_t code = kCharacterOfByte[static_cast<uint8_t>(byte)];
    code < 0x80 ? token.push_back(byte) : append_character(token, code);
  }
  return token;
}

std::optional<std::string> from_byte_level(std::string_view token) {
  std::string bytes;
  for (size_t at = 0; at < token.size();) {
    const char32_t code = next_character(token, at);
    if (code >= kByteOfCharacter.size() || kByteOfCharacter[code] < 0) return std::nullopt;
    bytes += static_cast<char>(kByteOfCharacter[code]);
  }
  return bytes;
}

std::string to_byte_fallback(uint8_t byte) { return fmt::format("<0x{:02X}>", byte); }

std::optional<char> from_byte_fallback(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || token.back() != '>') return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace russet::data
