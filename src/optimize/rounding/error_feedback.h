#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "optimize/rounding/cholesky.h"

namespace russet::optimize {

/// What a layer's weight is fitted to. With its taps side by side, the weight is [rows, columns].
struct Objective {
  /// Of the inputs that the compressed layers before give it: one for each group of rows.
  std::vector<Hessian> hessians;
  /// fp32 [rows, columns]: what the weight's output falls short of the float model's, times those
  /// inputs. Least squares would add this, times the inverse Hessian, to the weight.
  std::optional<Tensor> drift;
  /// As a share of a typical element of the diagonal.
  double damping = 0;
};

/// Rounds a weight so that each element makes up for the errors before it, as often as is wanted.
class ErrorFeedback {
 public:
  /// `matrix` is [outputs, inputs, taps]. With no objective, each element stands alone.
  ErrorFeedback(Tensor matrix, const Objective* objective, ThreadPool& pool);

  const Tensor& matrix() const { return matrix_; }
  int64_t rows() const { return matrix_.shape()[0]; }
  int64_t columns() const { return matrix_.count() / rows(); }
  ThreadPool& pool() const { return pool_; }

  /// For each column, the cost of a squared error there. The greatest of all rows is 1.
  std::span<const float> importance(int64_t row) const {
    return std::span(importance_).subspan(row / rows_per_group_ * columns(), columns());
  }

  /// `round(row, column, wanted, importance)` returns the value that it stores in place of
  /// `wanted`. One thread does all of a row. Returns each row's loss, in the unit of importance().
  template <typename Round>
  std::vector<double> round(const Round& round) const {
    std::vector<double> losses(rows());
    for_each_tile([&](const Tile& tile) {
      const std::span<const float> costs = importance(tile.first);
      const int64_t width = columns();
      const auto round_one = [&](int64_t column, int64_t i, float shift) {
        const float value = tile.values[i * width + column];
        const float stored = round(tile.first + i, column, value + shift, costs[column]);
        const float miss = value + shift - stored;
        losses[tile.first + i] += costs[column] * miss * miss;
        return value - stored;
      };
      if (tile.factor == nullptr) {
        for (int64_t i = 0; i < tile.count; ++i) {
          for (int64_t column = 0; column < width; ++column) round_one(column, i, 0);
        }
        return;
      }
      const int64_t* order = tile.factor->order().data();
      tile.factor->round_backwards(
          tile.shifts, tile.count, pool_,
          [&](int64_t k, int64_t i, float shift) { return round_one(order[k], i, shift); });
    });
    return losses;
  }

 private:
  /// Some neighbouring rows of one group.
  struct Tile {
    int64_t first;
    int64_t count;
    const Cholesky* factor;
    /// [count, columns]
    const float* values;
    Panel shifts;
  };

  void for_each_range(FunctionRef<void(int64_t first, int64_t count)> visit) const;
  void for_each_tile(FunctionRef<void(const Tile&)> visit) const;
  void aim_at(const Tensor& drift);

  Tensor matrix_;
  ThreadPool& pool_;
  int64_t rows_per_group_;
  std::vector<Cholesky> factors_;
  std::vector<float> importance_;
  /// Those that each tile starts with, one tile after another. Empty for zeros.
  std::vector<float> shifts_;
};

}  // namespace russet::optimize
