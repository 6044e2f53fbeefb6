#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "russet/feature.h"

namespace russet {

/// A dictionary in each row, all with the same keys.
struct ScoreTable {
  decltype(Scores::labels) labels;
  /// [rows, labels]
  Tensor values;
};

/// One feature of many samples: numbers whose first axis counts the rows, a value for each row, or
/// a classifier's scores.
using Column = std::variant<Tensor, std::vector<Feature>, ScoreTable>;
/// Columns with equally many rows, by name.
using Batch = std::map<std::string, Column, std::less<>>;

}  // namespace russet
