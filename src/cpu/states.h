#pragma once

#include <optional>
#include <string_view>

#include "cpu/lowering.h"

namespace russet::cpu {

/// A state that a kernel writes.
class PlannedState {
 public:
  /// The binding must have read all its other inputs, since they may be views of this state.
  PlannedState(Lowering& plan, ir::ValueId state) : whole_(plan.write_state(state)) {}

  /// If the op updates the contents of a state, given as `parameter`, and the next op writes the
  /// result back, takes on the work of both. The result is then a view of the state.
  static std::optional<PlannedState> updated_by(const ops::Call& call, std::string_view parameter,
                                                Lowering& plan);

  /// Copies `contents` over the elements at an offset, which have the given strides.
  void write(const Frame& frame, int64_t offset, const Shape& strides,
             const TensorView& contents) const;

 private:
  PlannedView whole_;
};

}  // namespace russet::cpu
