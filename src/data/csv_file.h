#pragma once

#include <string>
#include <string_view>

#include "base/file_writer.h"

namespace russet::data {

/// Writes a new CSV file, a cell at a time.
class CsvFile {
 public:
  explicit CsvFile(std::string path) : file_(std::move(path)) {}

  /// Text that a spreadsheet would take for a formula gets an apostrophe in front.
  void add_text(std::string_view text);
  void add_number(double number);
  void add_number(float number);
  void end_row();
  void close();

 private:
  void add(std::string_view cell);

  FileWriter file_;
  std::string waiting_;
  bool starts_row_ = true;
};

}  // namespace russet::data
