#pragma once

#include <span>
#include <vector>

#include "ir/use_def.h"

namespace russet::ir {

/// Some ops as a function of their own.
struct CutOut {
  /// It has only the values that they touch. Its constants have no `const` ops.
  Function function;
  /// What each of its inputs is in the function that it came from.
  std::vector<ValueId> sources;
};

/// Takes those of `ops`, which are neighbours in the body of `whole`, that `outputs` or a state
/// depend on, with the stored weights that they read wherever those are defined.
CutOut cut_out(const Function& whole, const UseDef& uses, std::span<const Operation> ops,
               std::span<const ValueId> outputs);

}  // namespace russet::ir
