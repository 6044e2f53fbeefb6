#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/classic.h"
#include "russet/batch.h"
#include "russet/description.h"

// Between columns, their rows, and the plain values that models compute with. What does not fit its
// description throws ErrorCode::bad_data.

namespace russet::classic {

int64_t rows_in(const Column& column);
/// The rows of a batch, which must have a column, and equally many in each.
int64_t rows_in(const Batch& batch);
/// Shares what it can with the column.
Column slice(const Column& column, int64_t begin, int64_t end);
Feature row_of(const Column& column, int64_t row, const FeatureDescription& feature);

/// Numbers, and arrays of one shape, become an array. With `are_scores`, dictionaries with the same
/// keys become a table.
Column column_of(std::vector<Feature> rows, bool are_scores = false);
/// One after the other.
Column joined(std::span<const Column> parts, const FeatureDescription& feature);

/// [rows, width] of fp64.
class Matrix {
 public:
  Matrix(int64_t rows, int64_t width) : values_(DType::fp64, {rows, width}) {}
  /// The numbers of an input. `column` is null for an optional one that was left out.
  Matrix(const Column* column, int64_t rows, const FeatureDescription& input);

  int64_t rows() const { return values_.shape()[0]; }
  int64_t width() const { return values_.shape()[1]; }
  std::span<const double> row(int64_t index) const {
    return values_.values<double>().subspan(index * width(), width());
  }
  /// Only for one that was made from its sizes.
  std::span<double> mutable_row(int64_t index) {
    return values_.mutable_values<double>().subspan(index * width(), width());
  }
  const Tensor& tensor() const { return values_; }
  /// In the type and the shape that an output declares.
  Tensor as_output(const FeatureDescription& output) const;

 private:
  Tensor values_;
};

/// A text, or a whole number in any type.
ir::Key key_of(const Feature& value, const FeatureDescription& input);
std::vector<ir::Key> keys_of(const Feature& sequence, const FeatureDescription& input);
const Scores& dictionary_of(const Feature& value, const FeatureDescription& input);

Feature feature_of(ir::Key key);
/// The keys must all be of the type that `are_texts` says.
ir::Labels labels_of(std::span<const ir::Key> keys, bool are_texts);
/// 'red' or 7, for a message.
std::string quoted(const ir::Key& key);

}  // namespace russet::classic
