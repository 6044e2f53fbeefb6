#pragma once

#include <optional>

#include "cpu/matrices.h"

namespace russet::cpu {

// Attention's keys, values and mask. They are read where they lie, even in a state, and a run may
// bring another number of keys than the plan's example had.

/// Keys or values, for all heads.
class PlannedCache {
 public:
  /// `row` and `column` are the last two axes of `value`, in the order in which a product takes
  /// them. `keys` is the one of them that counts the keys.
  PlannedCache(Lowering& plan, ir::ValueId value, int row, int column, int keys);

  bool varies() const { return view_.varies(); }
  /// Throws WrongGuess if this run differs from the example in more than that.
  int64_t count_keys(const Frame& frame) const;
  kernels::Weights in(const Frame& frame, const Shape& stack, int64_t head) const;

 private:
  bool is_readable(const StridedView& view) const;

  int row_;
  int column_;
  int keys_;
  /// Set unless the value is read as a view.
  std::optional<PlannedWeights> weights_;
  PlannedView view_ = {0, DType::fp32, StridedView({})};
};

/// A mask, as numbers to add.
class PlannedMask {
 public:
  PlannedMask(Lowering& plan, ir::ValueId mask);

  /// Throws WrongGuess if this run differs from the example in more than that.
  int64_t count_keys(const Frame& frame) const;
  const float* in(const Frame& frame, const Shape& stack, int64_t head) const;
  int64_t row_stride(const Frame& frame) const;

 private:
  PlannedView view_;
};

}  // namespace russet::cpu
