#include "russet/internal/numbers.h"

#ifndef __cpp_lib_to_chars
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#endif
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace russet {
namespace {

#ifdef __cpp_lib_to_chars

template <typename Float>
bool read_float(std::string_view text, Float& value, bool is_hexadecimal) {
  const char* end = text.data() + text.size();
  const std::from_chars_result result =
      std::from_chars(text.data(), end, value,
                      is_hexadecimal ? std::chars_format::hex : std::chars_format::general);
  return result.ec == std::errc() && result.ptr == end;
}

#else

// libc++ has from_chars for floats only from macOS 26 on.
template <typename Float>
bool read_float(std::string_view text, Float& value, bool is_hexadecimal) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  if (text.starts_with('+') || text.find_first_of("xX \t\n\v\f\r") != std::string_view::npos)
    return false;
  const std::string digits = std::string(is_hexadecimal ? "0x" : "").append(text);
  char* end = nullptr;
  errno = 0;
  const Float found = std::is_same_v<Float, float> ? strtof_l(digits.c_str(), &end, plain)
                                                   : strtod_l(digits.c_str(), &end, plain);
  // A subnormal number is said to be out of range too.
  const bool fits = errno != ERANGE || (found != 0 && std::isfinite(found));
  if (text.empty() || !fits || end != digits.c_str() + digits.size()) return false;
  value = found;
  return true;
}

#endif

}  // namespace

bool read_number(std::string_view text, float& value) { return read_float(text, value, false); }
bool read_number(std::string_view text, double& value) { return read_float(text, value, false); }
bool read_hexadecimal(std::string_view text, double& value) {
  return !text.starts_with('-') && read_float(text, value, true);
}

}  // namespace russet
