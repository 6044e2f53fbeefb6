#include <algorithm>
#include <cmath>
#include <numeric>

#include "classic/models.h"

namespace russet::classic {
namespace {

using Machine = ir::SupportVectorMachine;

/// The kernel of `x` with each support vector.
std::vector<double> kernels_of(const Machine& machine, std::span<const double> x) {
  const double square_of_x = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  std::vector<double> kernels;
  kernels.reserve(machine.vectors.size());
  for (const std::vector<Machine::Entry>& vector : machine.vectors) {
    double dot = 0;
    double distance = 0;
    double covered = 0;
    for (const auto& [index, value] : vector) {
      dot += x[index] * value;
      distance += (x[index] - value) * (x[index] - value);
      covered += x[index] * x[index];
    }
    if (vector.size() != x.size()) distance += square_of_x - covered;
    const double scaled = machine.gamma * dot + machine.offset;
    switch (machine.kernel) {
      case Machine::Kernel::linear: kernels.push_back(dot); break;
      case Machine::Kernel::rbf: kernels.push_back(std::exp(-machine.gamma * distance)); break;
      case Machine::Kernel::polynomial: kernels.push_back(std::pow(scaled, machine.degree)); break;
      case Machine::Kernel::sigmoid: kernels.push_back(std::tanh(scaled)); break;
    }
  }
  return kernels;
}

/// Finds the probabilities that best fit those of each pair, `wins[i][j]` being that of i against
/// j. This is the second method of Wu, Lin and Weng (2004), stopped where libsvm stops it.
void couple(const std::vector<std::vector<double>>& wins, std::span<double> p) {
  const size_t classes = p.size();
  std::vector q(classes, std::vector<double>(classes));
  for (size_t i = 0; i < classes; ++i) {
    for (size_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      q[i][i] += wins[j][i] * wins[j][i];
      q[i][j] = -wins[j][i] * wins[i][j];
    }
  }
  std::ranges::fill(p, 1 / static_cast<double>(classes));
  std::vector<double> slopes(classes);
  const auto objective = [&] {
    for (size_t i = 0; i < classes; ++i)
      slopes[i] = std::inner_product(p.begin(), p.end(), q[i].begin(), 0.0);
    return std::inner_product(p.begin(), p.end(), slopes.begin(), 0.0);
  };
  const double tolerance = 0.005 / static_cast<double>(classes);
  for (size_t sweep = 0; sweep < std::max<size_t>(100, classes); ++sweep) {
    double level = objective();
    if (std::ranges::all_of(slopes, [&](double s) { return std::abs(s - level) < tolerance; }))
      return;
    for (size_t i = 0; i < classes; ++i) {
      const double step = (level - slopes[i]) / q[i][i];
      level = (level + step * (step * q[i][i] + 2 * slopes[i])) / ((1 + step) * (1 + step));
      p[i] += step;
      for (size_t j = 0; j < classes; ++j) {
        slopes[j] = (slopes[j] + step * q[i][j]) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
}

/// Probabilities if the machine has them, and otherwise each class's share of the pairs' votes.
void score_classes(const Machine& machine, const std::vector<double>& kernels,
                   std::span<double> scores) {
  constexpr double kLeastProbability = 1e-7;
  const size_t classes = scores.size();
  const auto sum_over = [&](size_t own, size_t row) {
    const size_t first = machine.class_starts[own];
    return std::inner_product(kernels.data() + first,
                              kernels.data() + machine.class_starts[own + 1],
                              machine.coefficients[row].data() + first, 0.0);
  };
  std::vector wins(classes, std::vector<double>(classes));
  size_t pair = 0;
  for (size_t i = 0; i < classes; ++i) {
    for (size_t j = i + 1; j < classes; ++j, ++pair) {
      const double decision = sum_over(i, j - 1) + sum_over(j, i) - machine.rho[pair];
      wins[i][j] = decision > 0 ? 1 : 0;
      if (!machine.slopes.empty()) {
        const double odds_against =
            std::exp(decision * machine.slopes[pair] + machine.intercepts[pair]);
        wins[i][j] = std::clamp(1 / (1 + odds_against), kLeastProbability, 1 - kLeastProbability);
      }
      wins[j][i] = 1 - wins[i][j];
    }
  }
  if (!machine.slopes.empty() && classes > 2) return couple(wins, scores);
  for (size_t i = 0; i < classes; ++i) {
    scores[i] = std::reduce(wins[i].begin(), wins[i].end()) / static_cast<double>(pair);
  }
}

}  // namespace

Batch run(const Machine& machine, const Job& job) {
  int64_t width = 0;
  int64_t cost = 0;
  for (const std::vector<Machine::Entry>& vector : machine.vectors) {
    for (const Machine::Entry& entry : vector) width = std::max(width, entry.index + 1);
    cost += std::ssize(vector);
  }
  const Matrix x = job.all_numbers(width, false);
  job.refuse_missing(x);
  Matrix y(job.rows, machine.classes ? static_cast<int64_t>(ir::count_of(*machine.classes)) : 1);
  job.for_each_row(cost, [&](int64_t row) {
    const std::vector<double> kernels = kernels_of(machine, x.row(row));
    if (machine.classes) return score_classes(machine, kernels, y.mutable_row(row));
    y.mutable_row(row)[0] =
        std::inner_product(kernels.begin(), kernels.end(), machine.coefficients[0].begin(), 0.0) -
        machine.rho[0];
  });
  return machine.classes ? job.give(*machine.classes, y, y) : job.give(y);
}

}  // namespace russet::classic
