#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "data/text_file.h"

namespace russet::data {

using Cells = std::vector<std::string>;

/// Whether the name ends as that of a table does.
bool is_table_name(std::string_view path);

/// Reads CSV, TSV or JSON lines, a row at a time. Blank rows are passed over.
class Table {
 public:
  /// The header, and with it the separator, is that of the first lines which has the most names
  /// that `is_known`, so a title may stand above it. If none has any, the table has no header.
  Table(const std::string& path, FunctionRef<bool(const std::string& folded_name)> is_known);

  /// Empty if there is none.
  const Cells& header() const { return header_; }
  size_t width() const { return width_; }
  /// Where semicolons separate cells, a comma in a number is its decimal point.
  bool has_decimal_commas() const { return separator_ == ';'; }

  /// The next row, which has width() cells.
  std::optional<Cells> next();
  /// "PATH:LINE", for the last row.
  std::string place() const;
  void rewind();

 private:
  void find_header(FunctionRef<bool(const std::string&)> is_known);
  void find_first_row();
  void gather_keys();
  Cells take_object();
  /// Throws once the table has had both a decimal comma and a point that may mark thousands.
  void check_notation(const Cells& cells);

  struct Position {
    std::string_view rest;
    /// The lines before it.
    int64_t lines = 0;
  };

  std::string path_;
  TextFile file_;
  /// 0 for JSON lines.
  char separator_ = 0;
  Cells header_;
  std::map<std::string, size_t> column_of_key_;
  size_t width_ = 1;
  Position start_;
  Position position_;
  int64_t line_ = 0;
  std::string seen_with_comma_;
  std::string seen_with_thousands_;
};

}  // namespace russet::data
