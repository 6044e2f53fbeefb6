#pragma once

#include <optional>
#include <set>

#include "analysis/statistics.h"

namespace russet::optimize {

/// The values to watch so that int8_share() can weigh ops whose shapes are flexible.
std::set<ir::ValueId> sizes_to_watch(const ir::Function& function);

/// Of the multiply-adds with a weight, in `conv`, `conv_transpose`, `linear` and `matmul`, the
/// share in Apple's W8A8 pattern.
struct Int8Share {
  /// Nothing if no op counts.
  std::optional<double> whole;
  std::map<std::string, double> by_op;
  /// Of all the ops, for one sample.
  double multiply_adds = 0;

  double of(const std::string& op) const { return by_op.contains(op) ? by_op.at(op) : 0; }
};

/// Each op counts once; one with a flexible shape counts at its mean size in `statistics`, or else
/// not at all.
Int8Share int8_share(const ir::Model& model, const analysis::Statistics& statistics);

int64_t count_zero_points(const ir::Model& model);

}  // namespace russet::optimize
