#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/mapped_file.h"

namespace russet::data {

/// A file of UTF-8 text that people typed or exported.
class TextFile {
 public:
  /// Throws if it is too large, or not UTF-8.
  explicit TextFile(const std::string& path);

  /// Without a byte-order mark.
  std::string_view text() const { return text_; }

 private:
  MappedFile file_;
  std::string_view text_;
};

/// Removes a line from the front of `text`, whichever way it ends.
std::string_view take_line(std::string_view& text);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// What is left of a name when letter case does not count, nor whether words are joined by a space,
/// a hyphen or an underscore.
std::string folded(std::string_view name);

/// In lower case and without the dot; empty if there is none.
std::string extension_of(std::string_view path);
std::string_view without_extension(std::string_view path);

/// Nothing unless the whole text is one finite number.
std::optional<double> parse_number(std::string_view text);
/// The same for a whole number, which may be written as "3.0".
std::optional<int64_t> parse_integer(std::string_view text);

/// In quotes, and cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace russet::data
