#include "data/table.h"

#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "data/json_text.h"

namespace russet::data {
namespace {

constexpr std::string_view kSeparators = "\t;,|";
/// How far down a header is looked for, in lines that are not blank.
constexpr int kLinesToSearch = 50;

/// Removes a cell in quotes from the front of `text`. Nothing if it has no end.
std::optional<std::string> take_quoted(std::string_view& text) {
  std::string cell;
  for (size_t at = 1;;) {
    const size_t quote = text.find('"', at);
    if (quote == std::string_view::npos) return std::nullopt;
    cell += text.substr(at, quote - at);
    if (text.substr(quote).starts_with("\"\"")) {
      cell += '"';
      at = quote + 2;
    } else {
      text.remove_prefix(quote + 1);
      return cell;
    }
  }
}

/// Removes a row from the front of `text`, and drops the empty cells at its end. Nothing if a quote
/// is not closed.
std::optional<Cells> take_row(std::string_view& text, char separator) {
  const char ends[] = {separator, '\r', '\n', 0};
  Cells cells;
  for (int64_t column = 0;; ++column) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    std::optional<std::string> cell = text.starts_with('"') ? take_quoted(text) : "";
    if (!cell) return std::nullopt;
    const std::string_view plain = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(plain.size());
    *cell += trimmed(plain);
    if (!cell->empty()) {
      check_limit(Limit::columns, column + 1, "cells are in a row");
      cells.resize(column);
      cells.push_back(std::move(*cell));
    }
    if (!text.starts_with(separator)) break;
    text.remove_prefix(1);
  }
  take_line(text);
  return cells;
}

Cells cells_of(std::string_view line, char separator) {
  return take_row(line, separator).value_or(Cells());
}

}  // namespace

bool is_table_name(std::string_view path) {
  const std::string extension = extension_of(path);
  return extension == "csv" || extension == "tsv" || extension == "jsonl" || extension == "ndjson";
}

Table::Table(const std::string& path, FunctionRef<bool(const std::string&)> is_known)
    : path_(path), file_(path), start_{file_.text()} {
  at_place({.file = path_}, [&] {
    if (trimmed(start_.rest).starts_with('{')) return gather_keys();
    find_header(is_known);
    if (header_.empty()) find_first_row();
  });
  if (!header_.empty()) width_ = header_.size();
  rewind();
}

void Table::find_header(FunctionRef<bool(const std::string&)> is_known) {
  std::pair<int64_t, size_t> best(0, SIZE_MAX);
  Position at = start_;
  for (int seen = 0; seen < kLinesToSearch && !at.rest.empty();) {
    const std::string_view line = take_line(at.rest);
    ++at.lines;
    if (trimmed(line).empty()) continue;
    ++seen;
    for (const char separator : kSeparators) {
      Cells cells = cells_of(line, separator);
      const std::pair<int64_t, size_t> merit(
          std::ranges::count_if(cells, [&](auto& cell) { return is_known(folded(cell)); }),
          cells.size());
      if (merit <= best) continue;
      best = merit;
      separator_ = separator;
      header_ = std::move(cells);
      start_ = at;
    }
  }
}

/// Without a header, a row well down the file shows what rows are like.
void Table::find_first_row() {
  std::vector<std::pair<Position, std::string_view>> lines;
  for (Position at = start_; std::ssize(lines) < kLinesToSearch && !at.rest.empty(); ++at.lines) {
    const Position before = at;
    const std::string_view line = take_line(at.rest);
    if (line.find_first_not_of(" \t;,|") != std::string_view::npos)
      lines.emplace_back(before, line);
  }
  separator_ = '\t';
  if (lines.empty()) return;
  const std::string_view typical = lines.back().second;
  // A space separates only after a file's name, as in ImageNet's lists.
  const bool may_use_spaces = typical.find('.') < typical.find(' ');
  for (const char separator : std::string(kSeparators) + (may_use_spaces ? " " : "")) {
    width_ = cells_of(typical, separator).size();
    if (width_ < 2) continue;
    separator_ = separator;
    start_ = std::ranges::find_if(lines, [&](const auto& each) {
               return cells_of(each.second, separator).size() >= width_;
             })->first;
    return;
  }
  width_ = 1;
}

void Table::gather_keys() {
  for (rewind(); !position_.rest.empty();) {
    line_ = ++position_.lines;
    const std::string_view line = trimmed(take_line(position_.rest));
    if (line.empty()) continue;
    const nlohmann::json object = at_place({.file = place()}, [&] { return parse_json(line); });
    if (!object.is_object()) fail(ErrorCode::bad_data, "line {} is not a JSON object", line_);
    for (const auto& item : object.items()) {
      if (column_of_key_.emplace(item.key(), header_.size()).second) header_.push_back(item.key());
    }
    check_limit(Limit::columns, std::ssize(header_), "keys are in the lines");
  }
}

Cells Table::take_object() {
  const std::string_view line = trimmed(take_line(position_.rest));
  if (line.empty()) return {};
  Cells cells(width_);
  const nlohmann::json object = parse_json(line);
  for (const auto& item : object.items()) {
    const nlohmann::json& value = item.value();
    if (value.is_null()) continue;
    cells[column_of_key_.at(item.key())] =
        value.is_string() ? value.get<std::string>() : value.dump();
  }
  return cells;
}

std::optional<Cells> Table::next() {
  while (!position_.rest.empty()) {
    line_ = position_.lines + 1;
    const std::string_view before = position_.rest;
    std::optional<Cells> cells = at_place({.file = place()}, [&] {
      return separator_ == 0 ? take_object() : take_row(position_.rest, separator_);
    });
    if (!cells) throw Error(ErrorCode::bad_data, "a quote is never closed", {.file = place()});
    for (auto taken = before.substr(0, before.size() - position_.rest.size()); !taken.empty();) {
      take_line(taken);
      ++position_.lines;
    }
    if (cells->empty() || *cells == header_) continue;
    if (cells->size() > width_) {
      throw Error(ErrorCode::bad_data,
                  fmt::format("the row has {} cells, and the table only {}; put a cell in quotes "
                              "if it holds the separator",
                              cells->size(), width_),
                  {.file = place()});
    }
    if (has_decimal_commas()) check_notation(*cells);
    cells->resize(width_);
    return cells;
  }
  return std::nullopt;
}

void Table::check_notation(const Cells& cells) {
  constexpr std::string_view kDigits = "0123456789";
  for (const std::string& cell : cells) {
    const std::string_view size = std::string_view(cell).substr(cell.starts_with('-') ? 1 : 0);
    const size_t mark = size.find_first_not_of(kDigits);
    if (mark == 0 || mark == std::string_view::npos || mark != size.find_last_not_of(kDigits))
      continue;
    if (size[mark] == ',') seen_with_comma_ = cell;
    if (size[mark] == '.' && mark <= 3 && size[0] != '0' && size.size() == mark + 4)
      seen_with_thousands_ = cell;
  }
  if (seen_with_comma_.empty() || seen_with_thousands_.empty()) return;
  throw Error(ErrorCode::bad_data,
              fmt::format("'{}' has a decimal comma, so the point in '{}' may mark thousands; "
                          "write numbers one way, without such marks",
                          seen_with_comma_, seen_with_thousands_),
              {.file = place()});
}

std::string Table::place() const { return fmt::format("{}:{}", path_, line_); }

void Table::rewind() { position_ = start_; }

}  // namespace russet::data
