#include "classic/columns.h"

#include <algorithm>
#include <cmath>

#include "base/convert.h"
#include "base/fail.h"
#include "russet/internal/text.h"

namespace russet::classic {
namespace {

using Rows = std::vector<Feature>;

Shape with_rows(int64_t rows, Shape shape) {
  shape.insert(0, rows);
  return shape;
}

Tensor rows_between(const Tensor& tensor, int64_t begin, int64_t end) {
  const Shape row = tensor.shape().slice(1);
  return {tensor.dtype(), with_rows(end - begin, row),
          tensor.bytes().data() + begin * byte_size(tensor.dtype(), row.count()),
          std::make_shared<const Tensor>(tensor)};
}

std::optional<Tensor> as_tensor(const Feature& value) {
  if (const auto* real = std::get_if<double>(&value)) return Tensor::of({}, {*real});
  if (const auto* integer = std::get_if<int64_t>(&value)) return Tensor::of({}, {*integer});
  const auto* tensor = std::get_if<Tensor>(&value);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

/// Nothing unless the parts' rows have one type and shape.
std::optional<Tensor> concatenated(const std::vector<Tensor>& parts) {
  int64_t rows = 0;
  const Shape row = parts[0].shape().slice(1);
  for (const Tensor& part : parts) {
    if (part.dtype() != parts[0].dtype() || part.shape().slice(1) != row) return std::nullopt;
    rows += part.shape()[0];
  }
  Tensor all(parts[0].dtype(), with_rows(rows, row));
  auto next = all.mutable_bytes().begin();
  for (const Tensor& part : parts) next = std::ranges::copy(part.bytes(), next).out;
  return all;
}

bool is_number(const FeatureDescription& feature) {
  return feature.kind == FeatureKind::real || feature.kind == FeatureKind::int64;
}

void check_count(int64_t count, const FeatureDescription& input) {
  const bool is_flexible = !input.size_ranges.empty() || !input.enumerated_shapes.empty() ||
                           input.shape.rank() == 0 || !input.shape.is_fixed();
  if ((is_number(input) || !is_flexible) && count != input.shape.count()) {
    fail(ErrorCode::bad_data, "the input '{}' takes {}, but is given {}", input.name,
         format_count(input.shape.count(), "number"), count);
  }
}

int64_t whole(double number, std::string_view name) {
  if (std::isnan(number))
    fail(ErrorCode::bad_data, "'{}' is missing, and nothing imputes it", name);
  if (number != std::floor(number) || std::abs(number) >= 0x1p63) {
    fail(ErrorCode::bad_data, "'{}' must be a whole number, not {}", name, number);
  }
  return static_cast<int64_t>(number);
}

std::vector<ir::Key> whole_numbers(const Tensor& tensor, std::string_view name) {
  const Tensor wide = tensor.as(is_float(tensor.dtype()) ? DType::fp64 : DType::int64);
  std::vector<ir::Key> keys;
  for (int64_t i = 0; i < wide.count(); ++i) {
    keys.emplace_back(is_float(wide.dtype()) ? whole(wide.values<double>()[i], name)
                                             : wide.values<int64_t>()[i]);
  }
  return keys;
}

}  // namespace

int64_t rows_in(const Column& column) {
  if (const auto* rows = std::get_if<Rows>(&column)) return std::ssize(*rows);
  const auto* table = std::get_if<ScoreTable>(&column);
  const Shape& shape = (table != nullptr ? table->values : std::get<Tensor>(column)).shape();
  if (shape.rank() == 0) fail(ErrorCode::bad_data, "a column needs an axis that counts its rows");
  if (table != nullptr &&
      shape != Shape{shape[0], static_cast<int64_t>(ir::count_of(table->labels))}) {
    fail(ErrorCode::bad_data, "a table with {} keys has the shape {}", ir::count_of(table->labels),
         shape);
  }
  return shape[0];
}

int64_t rows_in(const Batch& batch) {
  if (batch.empty()) fail(ErrorCode::bad_data, "the batch has no columns");
  const int64_t rows = rows_in(batch.begin()->second);
  for (const auto& [name, column] : batch) {
    if (rows_in(column) == rows) continue;
    fail(ErrorCode::bad_data, "'{}' has {}, but '{}' has {}", name,
         format_count(rows_in(column), "row"), batch.begin()->first, rows);
  }
  return rows;
}

Column slice(const Column& column, int64_t begin, int64_t end) {
  if (const auto* rows = std::get_if<Rows>(&column)) {
    return Rows(rows->begin() + begin, rows->begin() + end);
  }
  if (const auto* table = std::get_if<ScoreTable>(&column)) {
    return ScoreTable{table->labels, rows_between(table->values, begin, end)};
  }
  return rows_between(std::get<Tensor>(column), begin, end);
}

Feature row_of(const Column& column, int64_t row, const FeatureDescription& feature) {
  if (const auto* rows = std::get_if<Rows>(&column)) return (*rows)[row];
  if (const auto* table = std::get_if<ScoreTable>(&column)) {
    const Tensor wide = rows_between(table->values, row, row + 1).as(DType::fp64);
    return Scores{table->labels, {wide.values<double>().begin(), wide.values<double>().end()}};
  }
  const Tensor& all = std::get<Tensor>(column);
  const Tensor one =
      Tensor::copy_of(rows_between(all, row, row + 1).view()).reshaped(all.shape().slice(1));
  if (feature.kind == FeatureKind::image) return Image{one};
  if (!is_number(feature) || one.count() != 1) return one;
  if (feature.kind == FeatureKind::real || is_float(one.dtype())) {
    return one.as(DType::fp64).values<double>()[0];
  }
  return one.as(DType::int64).values<int64_t>()[0];
}

Column column_of(Rows rows, bool are_scores) {
  if (rows.empty()) return rows;
  const auto* first = are_scores ? std::get_if<Scores>(rows.data()) : nullptr;
  std::vector<Tensor> parts;
  for (const Feature& row : rows) {
    const auto* scores = first != nullptr ? std::get_if<Scores>(&row) : nullptr;
    const std::optional<Tensor> numbers =
        scores != nullptr && scores->labels == first->labels && !is_sequence(*scores)
            ? Tensor::of<double>({std::ssize(scores->values)}, scores->values)
            : as_tensor(row);
    if (!numbers || numbers->shape().rank() == Shape::kMaxRank) return rows;
    parts.push_back(numbers->reshaped(with_rows(1, numbers->shape())));
  }
  std::optional<Tensor> all = concatenated(parts);
  if (!all) return rows;
  return first != nullptr ? Column(ScoreTable{first->labels, *all}) : Column(*all);
}

Column joined(std::span<const Column> parts, const FeatureDescription& feature) {
  if (parts.size() == 1) return parts[0];
  const auto* first = std::get_if<ScoreTable>(parts.data());
  std::vector<Tensor> tensors;
  for (const Column& part : parts) {
    const auto* table = std::get_if<ScoreTable>(&part);
    if (first != nullptr && table != nullptr && table->labels == first->labels) {
      tensors.push_back(table->values);
    } else if (first == nullptr && std::holds_alternative<Tensor>(part)) {
      tensors.push_back(std::get<Tensor>(part));
    }
  }
  if (const auto all = tensors.size() == parts.size() ? concatenated(tensors) : std::nullopt) {
    return first != nullptr ? Column(ScoreTable{first->labels, *all}) : Column(*all);
  }
  Rows rows;
  for (const Column& part : parts) {
    for (int64_t row = 0; row < rows_in(part); ++row) rows.push_back(row_of(part, row, feature));
  }
  return rows;
}

Matrix::Matrix(const Column* column, int64_t rows, const FeatureDescription& input) {
  if (column == nullptr) {
    values_ = Tensor(DType::fp64, {rows, input.shape.count()});
    std::ranges::fill(values_.mutable_values<double>(), input.default_value.value_or(NAN));
    return;
  }
  if (const auto* tensor = std::get_if<Tensor>(column)) {
    const int64_t width = tensor->shape().slice(1).count();
    check_count(width, input);
    values_ = tensor->as(DType::fp64).reshaped({rows, width});
    return;
  }
  for (int64_t index = 0; index < rows; ++index) {
    const std::optional<Tensor> numbers = as_tensor(row_of(*column, index, input));
    if (!numbers) fail(ErrorCode::bad_data, "the input '{}' must be numbers", input.name);
    check_count(numbers->count(), input);
    if (index == 0) values_ = Tensor(DType::fp64, {rows, numbers->count()});
    if (numbers->count() != width()) {
      fail(ErrorCode::bad_data, "the rows of '{}' differ in length", input.name);
    }
    convert(numbers->view(),
            MutableTensorView::row_major(mutable_row(index).data(), DType::fp64, numbers->shape()));
  }
}

Tensor Matrix::as_output(const FeatureDescription& output) const {
  require(is_number(output) ? width() == 1 : output.kind == FeatureKind::array,
          "the output '{}' cannot hold {}", output.name, format_count(width(), "number"));
  const bool is_as_declared =
      is_number(output) ||
      (output.shape.rank() > 0 && output.shape.is_fixed() && output.shape.count() == width());
  if (is_integer(output.dtype)) {
    for (const double number : values_.values<double>()) whole(std::trunc(number), output.name);
  }
  return values_.as(output.dtype == DType::fp16 ? DType::fp32 : output.dtype)
      .reshaped(with_rows(rows(), is_as_declared ? output.shape : Shape{width()}));
}

ir::Key key_of(const Feature& value, const FeatureDescription& input) {
  const auto* text = std::get_if<std::string>(&value);
  const std::optional<Tensor> number = as_tensor(value);
  const bool takes_text = input.kind == FeatureKind::string;
  if (takes_text && text != nullptr) return *text;
  if (!takes_text && number && number->count() == 1) return whole_numbers(*number, input.name)[0];
  fail(ErrorCode::bad_data, "the input '{}' must be {}", input.name,
       takes_text ? "a text" : "a whole number");
}

std::vector<ir::Key> keys_of(const Feature& sequence, const FeatureDescription& input) {
  const bool takes_texts = input.dtype == DType::string;
  const auto* numbers = std::get_if<Tensor>(&sequence);
  const auto* items = std::get_if<Scores>(&sequence);
  std::vector<ir::Key> keys;
  if (numbers != nullptr && (!takes_texts || numbers->count() == 0)) {
    keys = whole_numbers(*numbers, input.name);
  } else if (items != nullptr && items->values.empty() &&
             (items->labels.index() == 0) == takes_texts) {
    for (size_t i = 0; i < ir::count_of(items->labels); ++i)
      keys.push_back(ir::key_at(items->labels, i));
  } else {
    fail(ErrorCode::bad_data, "the input '{}' must be a list of {}", input.name,
         takes_texts ? "texts" : "whole numbers");
  }
  for (const SizeRange& range : input.size_ranges) {
    // A range that was never set reads as 0 to 0.
    if (std::ssize(keys) >= range.min && (range.max <= 0 || std::ssize(keys) <= range.max))
      continue;
    fail(ErrorCode::bad_data, "the input '{}' has {}, but the model takes {}", input.name,
         format_count(std::ssize(keys), "item"), format_shapes(input));
  }
  return keys;
}

const Scores& dictionary_of(const Feature& value, const FeatureDescription& input) {
  const bool takes_texts = input.dtype == DType::string;
  const auto* scores = std::get_if<Scores>(&value);
  if (scores == nullptr || scores->values.size() != ir::count_of(scores->labels) ||
      (!scores->values.empty() && (scores->labels.index() == 0) != takes_texts)) {
    fail(ErrorCode::bad_data, "the input '{}' must be a dictionary from {} to numbers", input.name,
         takes_texts ? "texts" : "whole numbers");
  }
  return *scores;
}

Feature feature_of(ir::Key key) {
  return std::visit([](auto& value) { return Feature(std::move(value)); }, key);
}

ir::Labels labels_of(std::span<const ir::Key> keys, bool are_texts) {
  ir::Labels labels = are_texts ? ir::Labels() : ir::Labels(std::vector<int64_t>());
  const auto fill = [&]<typename Label>(std::vector<Label>& all) {
    for (const ir::Key& key : keys) {
      require(std::holds_alternative<Label>(key), "{} is not of its output's type", quoted(key));
      all.push_back(std::get<Label>(key));
    }
  };
  std::visit(fill, labels);
  return labels;
}

std::string quoted(const ir::Key& key) {
  const auto* text = std::get_if<std::string>(&key);
  return text != nullptr ? fmt::format("'{}'", *text) : std::to_string(std::get<int64_t>(key));
}

}  // namespace russet::classic
