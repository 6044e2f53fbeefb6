#pragma once

#include "base/thread_pool.h"
#include "classic/columns.h"

namespace russet::classic {

/// One model's work on a batch of at least one row.
struct Job {
  const Interface& interface;
  /// Columns that the model does not take are ignored.
  const Batch& inputs;
  int64_t rows;
  ThreadPool& pool;

  /// Null for an optional input that was left out. Throws for any other that is absent.
  const Column* find(const FeatureDescription& input) const;
  /// Throws if it is absent.
  const Column& column(const FeatureDescription& input) const;
  Matrix numbers(const FeatureDescription& input) const { return {find(input), rows, input}; }
  /// All the inputs side by side, which must be `width` numbers or, unless `exactly`, more.
  Matrix all_numbers(int64_t width, bool exactly) const;
  /// Throws, naming the input, for a NaN.
  void refuse_missing(const Matrix& numbers) const;

  /// Calls `work(row)` on several threads. `cost` is the work of a row, in multiplications.
  void for_each_row(int64_t cost, FunctionRef<void(int64_t row)> work) const;

  /// The outputs of a regressor or a feature stage.
  Batch give(const Matrix& values) const;
  Batch give(std::vector<Feature> values) const;
  /// Those of a classifier. The first of the highest `ranks` wins.
  Batch give(const ir::Labels& classes, const Matrix& ranks, const Matrix& scores) const;
  /// Those of either, from raw sums.
  Batch give(const std::optional<ir::Labels>& classes, const Matrix& sums, ir::Link link) const;
};

}  // namespace russet::classic
