#include <algorithm>
#include <cmath>

#include "classic/models.h"

namespace russet::classic {
namespace {

std::vector<double> numbers_in(const Feature& value) {
  if (const auto* real = std::get_if<double>(&value)) return {*real};
  if (const auto* integer = std::get_if<int64_t>(&value)) return {static_cast<double>(*integer)};
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr) return {};
  const Tensor wide = tensor->as(DType::fp64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

/// NaN is missing whatever the marker, since that is how an absent number arrives.
class MissingNumber {
 public:
  explicit MissingNumber(const ir::Imputer& stage) {
    for (const double number : numbers_in(stage.marker)) marker_ = number;
  }
  bool operator()(double number) const { return std::isnan(number) || number == marker_; }

 private:
  double marker_ = NAN;
};

Batch impute_numbers(const ir::Imputer& stage, const Job& job) {
  const std::vector<double> fillers = numbers_in(stage.value);
  const MissingNumber is_missing(stage);
  const Matrix x = job.all_numbers(std::ssize(fillers), fillers.size() != 1);
  Matrix y(job.rows, x.width());
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::span<const double> from = x.row(row);
    const std::span<double> to = y.mutable_row(row);
    for (size_t i = 0; i < to.size(); ++i) {
      to[i] = is_missing(from[i]) ? fillers[std::min(i, fillers.size() - 1)] : from[i];
    }
  }
  return job.give(y);
}

Scores impute_entries(const ir::Imputer& stage, const Scores& given, bool are_texts) {
  const MissingNumber is_missing(stage);
  std::map<ir::Key, double> entries;
  for (const Scores* source : {&std::get<Scores>(stage.value), &given}) {
    for (size_t i = 0; i < source->values.size(); ++i) {
      const auto [entry, is_new] =
          entries.emplace(ir::key_at(source->labels, i), source->values[i]);
      if (!is_missing(source->values[i])) entry->second = source->values[i];
    }
  }
  std::vector<ir::Key> keys;
  std::vector<double> values;
  for (const auto& [key, value] : entries) {
    keys.push_back(key);
    values.push_back(value);
  }
  return {labels_of(keys, are_texts), values};
}

/// For a text or a whole number, which must not pass through a double.
Feature impute_key(const ir::Imputer& stage, const Feature& given,
                   const FeatureDescription& input) {
  const std::vector<double> numbers = numbers_in(given);
  if (numbers.size() == 1 && std::isnan(numbers[0])) return stage.value;
  const ir::Key key = key_of(given, input);
  const auto* text = std::get_if<std::string>(&stage.marker);
  const auto* integer = std::get_if<int64_t>(&stage.marker);
  const bool is_marker = text != nullptr ? key == ir::Key(*text)
                         : integer != nullptr
                             ? key == ir::Key(*integer)
                             : !numbers.empty() && MissingNumber(stage)(numbers[0]);
  return is_marker ? stage.value : feature_of(key);
}

}  // namespace

Batch run(const ir::Imputer& stage, const Job& job) {
  const FeatureDescription& input = job.interface.inputs[0];
  if (input.kind == FeatureKind::array || input.kind == FeatureKind::real) {
    return impute_numbers(stage, job);
  }
  std::vector<Feature> results(job.rows, stage.value);
  const Column* column = job.find(input);
  for (int64_t row = 0; column != nullptr && row < job.rows; ++row) {
    const Feature given = row_of(*column, row, input);
    results[row] =
        input.kind == FeatureKind::dictionary
            ? impute_entries(stage, dictionary_of(given, input), input.dtype == DType::string)
            : impute_key(stage, given, input);
  }
  return job.give(std::move(results));
}

}  // namespace russet::classic
