#include "data/result_table.h"

#include "base/fail.h"
#include "base/limits.h"
#include "data/result_file.h"

namespace russet::data {
namespace {

void add_columns(const std::string& name, const Feature& output,
                 std::vector<std::string>& columns) {
  const auto* scores = std::get_if<Scores>(&output);
  const int64_t count = std::holds_alternative<std::string>(output) ? 1 : to_tensor(output).count();
  check_limit(Limit::columns, 1 + std::ssize(columns) + count, "columns would be in the table");
  for (int64_t i = 0; i < count; ++i) {
    const auto by_label = [&](const auto& labels) {
      return fmt::format("{}[{}]", name, labels[i]);
    };
    if (scores != nullptr) {
      columns.push_back(std::visit(by_label, scores->labels));
    } else {
      columns.push_back(count == 1 ? name : fmt::format("{}[{}]", name, i));
    }
  }
}

}  // namespace

ResultTable::ResultTable(const std::string& path, bool replace)
    : staged_(path, StagedOutput::Kind::file, replace), file_(staged_.path()) {}

void ResultTable::start_row(const std::string& sample, const std::vector<std::string>& columns) {
  if (!columns_) {
    columns_ = columns;
    file_.add_text("sample");
    for (const std::string& column : columns) file_.add_text(column);
    file_.end_row();
  }
  if (columns != *columns_) {
    throw Error(ErrorCode::bad_data,
                "the outputs change in size, so they make no table; write an .npz",
                {.file = sample});
  }
  file_.add_text(sample);
}

void ResultTable::add(const std::string& sample, const Features& outputs) {
  std::vector<std::string> columns;
  for (const auto& [name, output] : outputs) add_columns(name, output, columns);
  start_row(sample, columns);
  for (const auto& [name, output] : outputs) {
    if (const auto* text = std::get_if<std::string>(&output)) {
      file_.add_text(*text);
      continue;
    }
    const Tensor tensor = to_tensor(output);
    const Tensor wide = tensor.as(DType::fp64);
    for (const double value : wide.values<double>()) {
      tensor.dtype() == DType::fp32 ? file_.add_number(static_cast<float>(value))
                                    : file_.add_number(value);
    }
  }
  file_.end_row();
}

void ResultTable::add_boxes(const std::string& sample, const std::vector<Found>& boxes) {
  const std::vector<std::string> columns = {"label", "score", "left", "top", "width", "height"};
  for (const auto& [label, score, box] : boxes) {
    start_row(sample, columns);
    file_.add_text(label);
    file_.add_number(static_cast<float>(score));
    for (const double number : box.value()) file_.add_number(static_cast<float>(number));
    file_.end_row();
  }
  if (!boxes.empty()) return;
  start_row(sample, columns);
  for (size_t i = 0; i < columns.size(); ++i) file_.add_text("");
  file_.end_row();
}

void ResultTable::publish() {
  file_.close();
  staged_.publish();
}

}  // namespace russet::data
