#pragma once

#include <charconv>
#include <concepts>
#include <string_view>

// Each of these is true only if all of `text` is one number that fits. None takes spaces or a plus
// sign, or looks at the locale.

namespace russet {

template <std::integral Integer>
bool read_number(std::string_view text, Integer& value) {
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc() && result.ptr == end;
}

/// Decimal digits, "inf" or "nan".
bool read_number(std::string_view text, float& value);
bool read_number(std::string_view text, double& value);
/// "1.8p+3", without its "0x".
bool read_hexadecimal(std::string_view text, double& value);

}  // namespace russet
