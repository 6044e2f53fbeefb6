#include "data/csv_file.h"

#include <fmt/format.h>

#include <utility>

#include "data/text_file.h"

namespace russet::data {

void CsvFile::add(std::string_view cell) {
  if (!std::exchange(starts_row_, false)) waiting_ += ',';
  waiting_ += cell;
}

void CsvFile::add_text(std::string_view text) {
  const bool is_formula =
      trimmed(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  // Some spreadsheets split at semicolons and tabs too.
  add(text.find_first_of("\",;\t\r\n") == std::string_view::npos ? cell : '"' + cell + '"');
}

void CsvFile::add_number(double number) { add(fmt::format("{}", number)); }
void CsvFile::add_number(float number) { add(fmt::format("{}", number)); }

void CsvFile::end_row() {
  constexpr size_t kBytesToWrite = 1 << 16;
  waiting_ += "\r\n";
  starts_row_ = true;
  if (waiting_.size() >= kBytesToWrite) file_.write(std::exchange(waiting_, {}));
}

void CsvFile::close() {
  file_.write(waiting_);
  file_.close();
}

}  // namespace russet::data
