#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "russet/task.h"
#include "tasks/class_names.h"

// What comparing with a reference and scoring against labels both add up.

namespace russet::tasks {

/// Pixels by class.
class MaskSums {
 public:
  /// `found` is -1 where there is no answer.
  void add(int32_t truth, int32_t found);
  void merge(const MaskSums& other);

  /// The mean intersection over union of the classes that either side has.
  double mean_overlap() const;
  double share_right() const;
  /// Those classes, the worst first.
  std::vector<ClassFigure> by_class(const Classes& classes) const;

 private:
  struct Pixels {
    int64_t truth = 0;
    int64_t found = 0;
    int64_t both = 0;

    double overlap() const {
      return static_cast<double>(both) / static_cast<double>(truth + found - both);
    }
  };
  std::vector<Pixels> pixels_;
};

/// The errors of numbers, whose variance is taken for each place in a sample on its own.
class ErrorSums {
 public:
  /// Throws if the sizes differ, between the two or from before.
  void add(std::span<const double> truth, std::span<const double> found);
  void merge(const ErrorSums& other);

  double root_mean_square() const { return std::sqrt(squares_ / elements()); }
  double mean_absolute() const { return magnitudes_ / elements(); }
  double largest() const { return largest_; }
  /// The share of the truth's variance that is explained. Not finite if it has none.
  double r2() const { return 1 - squares_ / spread_; }

 private:
  double elements() const { return count_ * static_cast<double>(means_.size()); }

  double count_ = 0;
  std::vector<double> means_;
  /// Of the truth from those means.
  double spread_ = 0;
  double squares_ = 0;
  double magnitudes_ = 0;
  double largest_ = 0;
};

}  // namespace russet::tasks
