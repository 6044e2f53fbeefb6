#include "data/text_file.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/limits.h"
#include "data/tokenizer/utf8.h"
#include "russet/internal/numbers.h"

namespace russet::data {

TextFile::TextFile(const std::string& path) : file_(path), text_(file_.text()) {
  at_place({.file = path}, [&] {
    check_limit(Limit::text_bytes, std::ssize(text_), "bytes are in the file");
    const size_t valid = std::min(scan_utf8(text_).valid, text_.find('\0'));
    if (valid == text_.size()) return;
    fail(ErrorCode::bad_data, "line {} is not UTF-8 text; save the file as UTF-8",
         std::ranges::count(text_.substr(0, valid), '\n') + 1);
  });
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string folded(std::string_view name) {
  std::string key = lower_case(trimmed(name));
  // A leading hyphen is a minus sign.
  for (size_t i = 1; i < key.size(); ++i) {
    if (key[i] == ' ' || key[i] == '-') key[i] = '_';
  }
  return key;
}

std::string_view without_extension(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

std::string extension_of(std::string_view path) {
  return lower_case(path.substr(std::min(path.size(), without_extension(path).size() + 1)));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  return russet::read_number(text, number) && std::isfinite(number) ? std::optional(number)
                                                                    : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  constexpr double kLargestExact = 0x1p53;
  const std::optional<double> number = parse_number(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) >= kLargestExact) return {};
  return static_cast<int64_t>(*number);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 80;
  if (text.size() <= kLongest) return fmt::format("'{}'", text);
  return fmt::format("'{}...'", text.substr(0, scan_utf8(text.substr(0, kLongest)).valid));
}

}  // namespace russet::data
