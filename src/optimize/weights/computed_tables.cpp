#include "optimize/weights/computed_tables.h"

#include <algorithm>
#include <vector>

#include "cpu/kernels/unpack.h"

namespace russet::optimize {
namespace {

/// Whether it holds zeros and one other value.
bool is_mask(const Tensor& table) {
  float other = 0;
  float values[kernels::kUnpackRun];
  for (int64_t first = 0; first < table.count(); first += kernels::kUnpackRun) {
    const int64_t count = std::min(kernels::kUnpackRun, table.count() - first);
    kernels::widen(table, first, count, values);
    for (const float value : std::span(values, count)) {
      if (other == 0) other = value;
      if (value != 0 && value != other) return false;
    }
  }
  return other != 0;
}

/// Whatever its rate and phase, a sinusoid has x[n - 1] + x[n + 1] = c x[n] for some c. This fits a
/// c to each column, over some rows from the middle, since the first may be kept for padding.
bool holds_sinusoids(const Tensor& table, int axis) {
  constexpr int64_t kFewestRows = 16;
  constexpr int64_t kMostRows = 64;
  // Rounding to bfloat16 leaves about a tenth of this.
  constexpr double kTolerance = 2e-4;
  const int64_t length = table.shape()[axis];
  if (length < kFewestRows) return false;
  const int64_t rows = std::min(length, kMostRows);
  const int64_t width = table.shape().slice(axis + 1).count();
  std::vector<float> x(rows * width);
  kernels::widen(table, (length - rows) / 2 * width, rows * width, x.data());

  double power = 0;
  double residue = 0;
  for (int64_t column = 0; column < width; ++column) {
    double middles = 0;
    double sides = 0;
    double both = 0;
    for (int64_t at = width + column; at + width < std::ssize(x); at += width) {
      const double side = double{x[at - width]} + x[at + width];
      middles += double{x[at]} * x[at];
      sides += side * side;
      both += side * x[at];
    }
    power += middles;
    residue += sides - (middles > 0 ? both * both / middles : 0);
  }
  // A run of equal rows, as for tokens that training never saw, is not a sinusoid.
  const bool moves = !std::equal(x.begin() + width, x.end(), x.begin());
  return moves && residue < kTolerance * power;
}

}  // namespace

bool is_computed_table(const ir::Constant& table, int axis) {
  const Tensor contents = table.tensor();
  return is_mask(contents) || holds_sinusoids(contents, axis);
}

}  // namespace russet::optimize
