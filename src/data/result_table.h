#pragma once

#include <optional>

#include "base/staged_output.h"
#include "data/csv_file.h"
#include "russet/feature.h"
#include "russet/task.h"

namespace russet::data {

/// A CSV file of a model's results, which appears whole or not at all.
class ResultTable {
 public:
  ResultTable(const std::string& path, bool replace);

  /// A row with a column for each number. Throws if they are too many, or not those of before.
  void add(const std::string& sample, const Features& outputs);
  /// A row for each box, or one with only the sample if it has none.
  void add_boxes(const std::string& sample, const std::vector<Found>& boxes);
  void publish();

 private:
  void start_row(const std::string& sample, const std::vector<std::string>& columns);

  StagedOutput staged_;
  CsvFile file_;
  std::optional<std::vector<std::string>> columns_;
};

}  // namespace russet::data
