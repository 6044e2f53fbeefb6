#include "data/tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <span>
#include <vector>

#include "data/tokenizer/unicode_tables.h"
#include "data/tokenizer/utf8.h"

namespace russet::data {
namespace {

/// The joiners, and letters in circles and squares.
constexpr CodeRange kOtherWordCharacters[] = {
    {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};

/// The entry of a sorted table that holds `code`, or null.
template <typename Range, size_t Size>
const Range* range_of(const Range (&table)[Size], char32_t code) {
  if (code < table[0].first) return nullptr;
  const Range* found = std::partition_point(table, table + Size,
                                            [&](const Range& range) { return range.last < code; });
  return found != table + Size && found->first <= code ? found : nullptr;
}

int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

/// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(std::span<int32_t> codes) {
  const auto is_mark = [](int32_t code) { return combining_class(code) != 0; };
  for (auto start = codes.begin(); start != codes.end();) {
    start = std::find_if(start, codes.end(), is_mark);
    const auto end = std::find_if_not(start, codes.end(), is_mark);
    if (end - start > 1) {
      std::stable_sort(start, end, [](int32_t left, int32_t right) {
        return combining_class(left) < combining_class(right);
      });
    }
    start = end;
  }
}

}  // namespace

bool is_white_space(char32_t code) {
  if ((code >= '\t' && code <= '\r') || code == 0x85) return true;
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool is_word_character(char32_t code) {
  if (range_of(kOtherWordCharacters, code) != nullptr) return true;
  if (const StandIn* range = range_of(kStandIns, code)) code = range->stand_in;
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC;
}

std::optional<std::string> with_stand_ins(std::string_view text) {
  std::optional<std::string> changed;
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    const StandIn* range = range_of(kStandIns, next_character(text, at));
    if (range == nullptr) continue;
    if (!changed) changed = text;
    std::string stand_in;
    append_character(stand_in, range->stand_in);
    changed->replace(start, at - start, stand_in);
  }
  return changed;
}

std::string to_normal_form(std::string_view text, NormalForm form) {
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | (form.compose ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
      (form.compatibility ? UTF8PROC_COMPAT : 0));
  std::string result;
  result.reserve(text.size());
  std::vector<int32_t> codes;
  const auto flush = [&] {
    order_marks(codes);
    if (codes.size() > 1) {
      codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options));
    }
    for (const int32_t code : codes) append_character(result, code);
    codes.clear();
  };

  for (size_t at = 0; at < text.size();) {
    const char32_t code = next_character(text, at);
    if (code < 0x80) {
      // It combines with nothing before it.
      flush();
      codes.push_back(static_cast<int32_t>(code));
    } else if (range_of(kNeverNormalized, code) != nullptr) {
      flush();
      append_character(result, code);
    } else {
      int32_t parts[18];  // U+FDFA has the most.
      const auto count = utf8proc_decompose_char(static_cast<int32_t>(code), parts,
                                                 std::ssize(parts), options, nullptr);
      codes.insert(codes.end(), parts, parts + std::min(count, std::ssize(parts)));
    }
  }
  flush();
  return result;
}

}  // namespace russet::data
