#include "terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "markdown.h"
#include "russet/error.h"

namespace russet::cli {
namespace {

bool is_markdown = false;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string styled(std::FILE* stream, std::string_view style, std::string_view text) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

void print_notice(const char* style, std::string_view label, std::string_view message) {
  std::fflush(stdout);
  const std::string line =
      fmt::format("russet: {} {}\n", styled(stderr, style, label), printable(message));
  std::fputs(line.c_str(), stderr);
}

}  // namespace

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void use_markdown() { is_markdown = true; }

void print_line(std::string_view text) {
  print(is_markdown ? markdown_line(text) : printable(text) + "\n");
}

void print_prose(std::string_view text) {
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\n\t"), text.size());
    print(printable(text.substr(0, end)).append(text.substr(end, 1)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  flush_output();
}

void print_heading(std::string_view text) {
  print(is_markdown ? markdown_heading(text) : styled(stdout, "1", printable(text)) + "\n");
}

void print_table(const Table& rows, Header header) {
  if (is_markdown) return print(markdown_table(rows, header));
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += "  " + cell;
      if (i + 1 < row.size()) line.append(widths[i] - width_of(cell), ' ');
    }
    print(line.erase(line.find_last_not_of(' ') + 1) + "\n");
  }
}

void print_error(std::string_view message) { print_notice("1;31", "error:", message); }
void print_warning(std::string_view message) { print_notice("1;33", "warning:", message); }

void print_note(std::string_view message) { print_notice("1", "note:", message); }

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error(ErrorCode::system, "cannot write to standard output");
  }
}

}  // namespace russet::cli
