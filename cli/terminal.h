#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "russet/internal/text.h"

namespace russet::cli {

/// Whether `stream` is a terminal that understands escape sequences.
bool is_terminal(std::FILE* stream);

/// Writes to standard output as it is. Only for text that Russet wrote or escaped itself.
void print(std::string_view text);

/// From now on lines, headings and tables are printed as GitHub's Markdown.
void use_markdown();

// These make their text printable.
void print_line(std::string_view text = {});
/// Keeps line feeds and tabs, and flushes, for text that is shown as it comes.
void print_prose(std::string_view text);
/// In bold, on a terminal, unless NO_COLOR is set.
void print_heading(std::string_view text);
/// Indented, with the columns lined up. Rows may differ in length.
using Table = std::vector<std::vector<std::string>>;
enum class Header { first_row, none };
void print_table(const Table& rows, Header header = Header::first_row);
/// To standard error.
void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

/// Throws if any of standard output could not be written.
void flush_output();

}  // namespace russet::cli
