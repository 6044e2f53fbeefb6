#pragma once

#include <optional>
#include <string>
#include <string_view>

// Properties of characters, as `tokenizers` sees them. All text here is valid UTF-8.

namespace russet::data {

bool is_white_space(char32_t code);
/// Letters, marks, decimal digits and connectors.
bool is_word_character(char32_t code);

/// `text` with each character that PCRE2 may class otherwise than Oniguruma replaced by one of the
/// right class and the same length. Nothing if there is none.
std::optional<std::string> with_stand_ins(std::string_view text);

struct NormalForm {
  bool compatibility = false;
  bool compose = false;
};

std::string to_normal_form(std::string_view text, NormalForm form);

}  // namespace russet::data
