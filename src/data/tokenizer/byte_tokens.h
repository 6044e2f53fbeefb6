#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The two ways in which a vocabulary spells bytes.

namespace russet::data {

/// Byte-level tokenizers write each byte as a visible character, such as "Ġ" for a space.
std::string to_byte_level(std::string_view bytes);
/// Nothing if a character of the token stands for no byte.
std::optional<std::string> from_byte_level(std::string_view token);

/// Byte-fallback tokenizers have a token such as "<0x0A>" for each byte.
std::string to_byte_fallback(uint8_t byte);
std::optional<char> from_byte_fallback(std::string_view token);

}  // namespace russet::data
