#pragma once

#include <span>
#include <vector>

#include "ir/program.h"

namespace russet::ir {

/// Who makes and who reads each value of a function, through all its blocks. Adding or removing an
/// op makes it stale.
class UseDef {
 public:
  explicit UseDef(const Function& function);

  /// Null for literals and the inputs of blocks.
  const Operation* producer(ValueId value) const { return producers_[value]; }
  /// In program order, once for each time that the value is bound.
  std::span<const Operation* const> consumers(ValueId value) const {
    return std::span(consumers_).subspan(starts_[value], starts_[value + 1] - starts_[value]);
  }
  /// Whether the function or one of its nested blocks returns the value.
  bool is_returned(ValueId value) const { return returned_[value]; }

 private:
  std::vector<const Operation*> producers_;
  /// Those of each value in turn, and where each value's start.
  std::vector<const Operation*> consumers_;
  std::vector<uint32_t> starts_;
  std::vector<bool> returned_;
};

/// Removes the ops on which no output and no state depends.
void remove_dead_ops(Function& function);

}  // namespace russet::ir
