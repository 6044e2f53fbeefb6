#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "data/sources.h"
#include "data/table.h"
#include "data/values.h"

namespace russet::data {
namespace {

/// A name that is spelled exactly wins over those that are only alike.
std::optional<size_t> column_for(const Cells& header, const std::string& name) {
  const bool is_exact = std::ranges::find(header, name) != header.end();
  const std::string key = folded(name);
  const auto matches = [&](const std::string& cell) {
    return is_exact ? cell == name : folded(cell) == key;
  };
  const auto found = std::ranges::find_if(header, matches);
  if (found == header.end()) return std::nullopt;
  if (std::ranges::count_if(header, matches) > 1) {
    fail(ErrorCode::bad_data, "two columns are called '{}'", name);
  }
  return found - header.begin();
}

/// As spreadsheets, R, pandas and databases write one.
bool marks_missing_value(std::string_view cell) {
  const std::string plain = lower_case(cell);
  return plain.empty() || plain == "nan" || plain == "na" || plain == "n/a" || plain == "#n/a" ||
         plain == "null";
}

class TableSource : public SampleSource {
 public:
  TableSource(std::string path, const ImageOptions& options)
      : path_(std::move(path)), options_(options) {}

  void prepare(const Interface& interface) override {
    interface_ = interface;
    Table& table = table_.emplace(path_, [&](const std::string& name) {
      return std::ranges::any_of(interface.inputs,
                                 [&](auto& it) { return folded(it.name) == name; });
    });
    columns_.clear();
    at_place({.file = path_}, [&] {
      for (const FeatureDescription& input : interface.inputs) {
        columns_.push_back(column_for(table.header(), input.name));
        if (columns_.back() || input.optional) continue;
        fail(ErrorCode::bad_data, "no column is named for the input '{}'; {}", input.name,
             table.header().empty()
                 ? "the table needs a header with the inputs' names"
                 : suggest(input.name, {table.header().begin(), table.header().end()}));
      }
    });
    for (size_ = 0; table.next(); ++*size_) continue;
    table.rewind();
    is_first_ = true;
  }

  std::optional<int64_t> size() const override { return size_; }
  std::string path() const override { return path_; }

  std::optional<Sample> next() override {
    if (!table_) fail(ErrorCode::bad_argument, "samples need prepare() before next()");
    const std::optional<Cells> row = table_->next();
    if (!row) return std::nullopt;
    Sample sample{.name = table_->place(), .starts_sequence = std::exchange(is_first_, false)};
    const Notation notation{parent_of(path_), table_->has_decimal_commas()};
    at_place({.file = sample.name}, [&] {
      for (size_t i = 0; i < columns_.size(); ++i) {
        const FeatureDescription& input = interface_.inputs[i];
        const std::optional<size_t> column = columns_[i];
        const std::string_view cell = column ? std::string_view((*row)[*column]) : "";
        if (cell.empty() && input.optional) continue;
        const bool is_number = input.kind == FeatureKind::real || input.kind == FeatureKind::int64;
        if (is_number && interface_.takes_missing_values && marks_missing_value(cell)) {
          sample.inputs.emplace(input.name, double{NAN});
          continue;
        }
        if (cell.empty() && input.kind != FeatureKind::string) {
          fail(ErrorCode::bad_data, "the cell for the input '{}' is empty", input.name);
        }
        sample.inputs.emplace(input.name, read_value(cell, input, notation));
      }
    });
    fit_sample(sample, interface_, options_);
    return sample;
  }

 private:
  std::string path_;
  ImageOptions options_;
  Interface interface_;
  std::optional<Table> table_;
  /// That of each input.
  std::vector<std::optional<size_t>> columns_;
  std::optional<int64_t> size_;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<SampleSource> open_table(const std::string& path, const ImageOptions& options) {
  return std::make_unique<TableSource>(path, options);
}

}  // namespace russet::data
