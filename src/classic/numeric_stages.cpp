// Feature stages that work on numbers, a whole batch at a time.

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "classic/models.h"

namespace russet::classic {
namespace {

void scatter(const Scores& entries, const FeatureDescription& input, std::span<double> places) {
  for (size_t i = 0; i < entries.values.size(); ++i) {
    const ir::Key key = ir::key_at(entries.labels, i);
    const auto* index = std::get_if<int64_t>(&key);
    if (index == nullptr || *index < 0 || *index >= std::ssize(places)) {
      fail(ErrorCode::bad_data, "the input '{}' has the key {}, but takes 0 to {}", input.name,
           quoted(key), places.size() - 1);
    }
    places[*index] = entries.values[i];
  }
}

}  // namespace

Batch run(const ir::FeatureVectorizer& stage, const Job& job) {
  int64_t total = 0;
  for (const auto& [name, width] : stage.inputs) total += width;
  Matrix y(job.rows, total);
  int64_t start = 0;
  for (const auto& [name, width] : stage.inputs) {
    const FeatureDescription& input =
        *std::ranges::find(job.interface.inputs, name, &FeatureDescription::name);
    if (input.kind == FeatureKind::dictionary) {
      const Column* column = job.find(input);
      for (int64_t row = 0; column != nullptr && row < job.rows; ++row) {
        scatter(dictionary_of(row_of(*column, row, input), input), input,
                y.mutable_row(row).subspan(start, width));
      }
    } else {
      const Matrix x = job.numbers(input);
      if (x.width() != width) {
        fail(ErrorCode::bad_data, "the input '{}' holds {} numbers, not {}", name, x.width(),
             width);
      }
      for (int64_t row = 0; row < job.rows; ++row) {
        std::ranges::copy(x.row(row), y.mutable_row(row).begin() + start);
      }
    }
    start += width;
  }
  return job.give(y);
}

Batch run(const ir::Scaler& stage, const Job& job) {
  const auto width = static_cast<int64_t>(std::max(stage.shifts.size(), stage.scales.size()));
  const Matrix x = job.all_numbers(width, width > 1);
  Matrix y(job.rows, x.width());
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::span<const double> from = x.row(row);
    const std::span<double> to = y.mutable_row(row);
    for (size_t i = 0; i < to.size(); ++i) {
      to[i] = (from[i] + stage.shifts[std::min(i, stage.shifts.size() - 1)]) *
              stage.scales[std::min(i, stage.scales.size() - 1)];
    }
  }
  return job.give(y);
}

Batch run(const ir::Normalizer& stage, const Job& job) {
  using enum ir::Normalizer::Norm;
  const Matrix x = job.all_numbers(1, false);
  job.refuse_missing(x);
  Matrix y(job.rows, x.width());
  for (int64_t row = 0; row < job.rows; ++row) {
    double norm = 0;
    for (const double value : x.row(row))
      norm += stage.norm == l1 ? std::abs(value) : value * value;
    if (stage.norm == l2) norm = std::sqrt(norm);
    if (stage.norm == max) norm = std::ranges::max(x.row(row));
    std::ranges::transform(x.row(row), y.mutable_row(row).begin(),
                           [&](double value) { return norm == 0 ? value : value / norm; });
  }
  return job.give(y);
}

Batch run(const ir::ArrayExtractor& stage, const Job& job) {
  const Matrix x =
      job.all_numbers(stage.indices.empty() ? 0 : std::ranges::max(stage.indices) + 1, false);
  Matrix y(job.rows, std::ssize(stage.indices));
  for (int64_t row = 0; row < job.rows; ++row) {
    std::ranges::transform(stage.indices, y.mutable_row(row).begin(),
                           [from = x.row(row)](int64_t index) { return from[index]; });
  }
  return job.give(y);
}

}  // namespace russet::classic
