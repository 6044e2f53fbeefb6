#pragma once

#include "terminal.h"

// Blocks of GitHub's Markdown. Whatever their text holds is shown as it is: it makes no markup, no
// link and no mention.

namespace russet::cli {

/// A paragraph, or if it is indented, an item of a list.
std::string markdown_line(std::string_view text);
std::string markdown_heading(std::string_view text);
std::string markdown_table(const Table& rows, Header header);

}  // namespace russet::cli
