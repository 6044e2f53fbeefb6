#include "classic/job.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"

namespace russet::classic {
namespace {

/// The multiplications that are worth a thread.
constexpr int64_t kLeastTask = 1 << 15;

void apply_link(ir::Link link, std::span<double> row) {
  const double largest = std::ranges::max(row);
  double total = 0;
  for (double& x : row) {
    if (link == ir::Link::logistic) x = 1 / (1 + std::exp(-x));
    if (link == ir::Link::probit) x = std::erfc(-x / std::numbers::sqrt2) / 2;
    if (link >= ir::Link::softmax) total += x = std::exp(x - largest);
  }
  if (link < ir::Link::softmax) return;
  for (double& x : row) x /= total;
}

}  // namespace

const Column* Job::find(const FeatureDescription& input) const {
  return input.optional && !inputs.contains(input.name) ? nullptr : &column(input);
}

const Column& Job::column(const FeatureDescription& input) const {
  const auto found = inputs.find(input.name);
  if (found == inputs.end()) fail(ErrorCode::bad_data, "the input '{}' is missing", input.name);
  return found->second;
}

Matrix Job::all_numbers(int64_t width, bool exactly) const {
  std::vector<Matrix> parts;
  int64_t given = 0;
  for (const FeatureDescription& input : interface.inputs) {
    given += parts.emplace_back(numbers(input)).width();
  }
  if (exactly ? given != width : given < width) {
    fail(ErrorCode::bad_data, "the model reads {} numbers, but is given {}", width, given);
  }
  if (parts.size() == 1) return parts[0];
  Matrix all(rows, given);
  for (int64_t row = 0; row < rows; ++row) {
    auto next = all.mutable_row(row).begin();
    for (const Matrix& part : parts) next = std::ranges::copy(part.row(row), next).out;
  }
  return all;
}

void Job::refuse_missing(const Matrix& numbers) const {
  const auto has_nan = [](const Matrix& matrix) {
    return std::ranges::any_of(matrix.tensor().values<double>(),
                               [](double x) { return std::isnan(x); });
  };
  if (!has_nan(numbers)) return;
  const auto culprit = std::ranges::find_if(interface.inputs, [&](const FeatureDescription& input) {
    return has_nan(this->numbers(input));
  });
  fail(ErrorCode::bad_data, "'{}' has a missing value, which only trees and imputers take",
       culprit->name);
}

void Job::for_each_row(int64_t cost, FunctionRef<void(int64_t)> work) const {
  pool.split(rows, kLeastTask / (cost + 1) + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) work(row);
  });
}

Batch Job::give(const Matrix& values) const {
  Batch outputs;
  for (const FeatureDescription& output : interface.outputs) {
    outputs.emplace(output.name, values.as_output(output));
  }
  return outputs;
}

Batch Job::give(std::vector<Feature> values) const {
  const FeatureDescription& output = interface.outputs[0];
  Batch outputs;
  outputs[output.name] = output.kind == FeatureKind::sequence ? Column(std::move(values))
                                                              : column_of(std::move(values));
  return outputs;
}

Batch Job::give(const ir::Labels& classes, const Matrix& ranks, const Matrix& scores) const {
  const auto best = [&](int64_t row) {
    if (std::ranges::any_of(ranks.row(row), [](double x) { return std::isnan(x); })) {
      fail(ErrorCode::bad_data, "no class can be chosen, since a score is not a number");
    }
    return std::ranges::max_element(ranks.row(row)) - ranks.row(row).begin();
  };
  const auto winners = [&]() -> Column {
    if (const auto* names = std::get_if<std::vector<std::string>>(&classes)) {
      std::vector<Feature> texts;
      for (int64_t row = 0; row < rows; ++row) texts.emplace_back((*names)[best(row)]);
      return texts;
    }
    Tensor numbers(DType::int64, {rows});
    for (int64_t row = 0; row < rows; ++row) {
      numbers.mutable_values<int64_t>()[row] = std::get<1>(classes)[best(row)];
    }
    return numbers;
  };
  Batch outputs;
  for (const FeatureDescription& output : interface.outputs) {
    Column& column = outputs[output.name];
    if (output.kind == FeatureKind::dictionary) {
      column = ScoreTable{classes, scores.tensor()};
    } else {
      column = output.kind == FeatureKind::array ? scores.as_output(output) : winners();
    }
  }
  return outputs;
}

Batch Job::give(const std::optional<ir::Labels>& classes, const Matrix& sums, ir::Link link) const {
  const bool has_zero = link == ir::Link::softmax_with_zero;
  const bool is_binary = classes && !has_zero && sums.width() == 1 && ir::count_of(*classes) == 2;
  const int64_t added = has_zero || is_binary ? 1 : 0;
  Matrix ranks(rows, added + sums.width());
  Matrix scores(rows, ranks.width());
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<double> raw = ranks.mutable_row(row);
    const std::span<double> linked = scores.mutable_row(row);
    std::ranges::copy(sums.row(row), raw.begin() + added);
    std::ranges::copy(raw, linked.begin());
    apply_link(link, linked);
    if (is_binary) linked[0] = 1 - linked[1];
    if (is_binary && link == ir::Link::none) raw[0] = linked[0];
  }
  // Links keep the order, but can round different sums to one score.
  return classes ? give(*classes, ranks, scores) : give(scores);
}

}  // namespace russet::classic
