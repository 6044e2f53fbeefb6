#include "markdown.h"

#include <algorithm>

namespace russet::cli {
namespace {

std::string escaped(std::string_view given) {
  constexpr std::string_view kMarkup = R"(\`*_[]<>|~&$#+-=)";
  // GitHub finds mentions, issues, emoji and addresses in the rendered text, where a backslash is
  // gone. A word joiner, which cannot be seen, breaks them up.
  constexpr std::string_view kBeforeLinks = "@#:";
  const std::string text = printable(given);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool ends_word = i + 1 == text.size() || text[i + 1] == ' ';
    const bool numbers_a_list =
        (c == '.' || c == ')') && ends_word && text.find_first_not_of("0123456789") == i;
    if (kMarkup.find(c) != std::string_view::npos || numbers_a_list) result += '\\';
    result += c;
    const bool starts_link = kBeforeLinks.find(c) != std::string_view::npos ||
                             (result.ends_with("www") && text[i + 1] == '.');
    if (starts_link && !ends_word) result += "&#8288;";
  }
  return result;
}

std::string table_row(const std::vector<std::string>& cells, size_t columns) {
  std::string line = "|";
  for (size_t i = 0; i < columns; ++i)
    line += " " + (i < cells.size() ? escaped(cells[i]) : "") + " |";
  return line + "\n";
}

}  // namespace

std::string markdown_line(std::string_view text) {
  const size_t indent = std::min(text.find_first_not_of(' '), text.size());
  return (indent > 0 ? "- " : "\n") + escaped(text.substr(indent)) + "\n";
}

std::string markdown_heading(std::string_view text) { return "\n#### " + escaped(text) + "\n"; }

std::string markdown_table(const Table& rows, Header header) {
  if (rows.empty()) return "";
  const size_t columns = std::ranges::max_element(rows, {}, &Table::value_type::size)->size();
  auto row = rows.begin();
  std::string table =
      "\n" + table_row(header == Header::none ? Table::value_type() : *row++, columns) + "|";
  for (size_t i = 0; i < columns; ++i) table += "---|";
  table += "\n";
  for (; row != rows.end(); ++row) table += table_row(*row, columns);
  return table;
}

}  // namespace russet::cli
