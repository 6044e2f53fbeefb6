#include "russet/internal/text.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>

#include "base/fail.h"
#include "russet/internal/numbers.h"

namespace russet {
namespace {

bool is_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xC0U) == 0x80U; }

// The length of the character that starts `text`, or 0 if it is malformed or not safe to show.
size_t safe_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > std::min<size_t>(4, text.size())) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6U | (static_cast<uint8_t>(byte) & 0x3FU);
  }
  // Below these lie overlong forms and, for two bytes, the C1 controls.
  constexpr uint32_t kLeast[] = {0, 0, 0xA0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < kLeast[length] || code > 0x10FFFF || is_surrogate || reorders ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = safe_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

size_t width_of(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string qualified(const std::string& function, const std::string& name) {
  return function.empty() ? name : fmt::format("{}: {}", function, name);
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kUnits[] = {"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < std::size(kUnits); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits[unit]);
}

int64_t parse_size(std::string_view text, std::string_view option) {
  constexpr std::string_view kUnits = "KMGT";
  double size = 0;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const bool is_number = read_number(digits, size);
  std::string unit(text.substr(digits.size()));
  for (char& c : unit) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const size_t power = unit.empty() ? kUnits.npos : kUnits.find(unit[0]);
  if (power != kUnits.npos) {
    size *= static_cast<double>(int64_t{1} << (10 * (power + 1)));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  if (!(is_number && size < 0x1p63) || !(unit.empty() || unit == "B")) {
    fail(ErrorCode::bad_argument, "{} must be a number such as 5000 or 2G, not '{}'", option, text);
  }
  return static_cast<int64_t>(size);
}

std::string format_seconds(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string format_count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_snr(double decibels) {
  if (std::isinf(decibels)) return decibels > 0 ? "exact" : "-inf dB";
  return fmt::format("{:.1f} dB", std::floor(decibels * 10) / 10);
}

std::string format_share(double share) {
  const double percent = share * 100;
  if (share == 0 || share == 1) return fmt::format("{}%", percent);
  if (percent < 0.001) return "<0.001%";
  if (percent > 99.99) return ">99.99%";
  return fmt::format("{:.{}f}%", percent, percent < 0.1 ? 3 : 2);
}

std::string format_shapes(const FeatureDescription& feature) {
  std::string text;
  for (const Shape& shape : feature.enumerated_shapes) {
    text += (text.empty() ? "" : " or ") + to_string(shape);
  }
  if (!text.empty()) return text;
  for (const SizeRange& range : feature.size_ranges) {
    text += fmt::format("{}{}", text.empty() ? "[" : ", ", range.min);
    if (range.max != range.min) text += "..";
    if (range.max > range.min) text += std::to_string(range.max);
  }
  if (!text.empty()) return text + "]";
  return feature.shape.rank() > 0 ? to_string(feature.shape) : "";
}

}  // namespace russet
