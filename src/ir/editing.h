#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "ir/use_def.h"

namespace russet::ir {

/// New ops, by the value that they are to follow.
using Insertions = std::map<ValueId, std::vector<Operation>>;

/// Moves the ops of `waiting` into the block, each right after the definition of its value.
void insert_after_definitions(Block& block, Insertions& waiting);

/// Binds a parameter of `op` to a constant. The value that it had is changed in place, and so keeps
/// its name, unless something else reads it. No op is added, so `uses` stays good for other values.
void set_constant(Function& function, const UseDef& uses, Operation& op, std::string_view parameter,
                  const Constant& contents);

/// The function's inputs, other than states, that it neither reads nor returns.
std::vector<ValueId> unread_inputs(const Function& function);
/// Appends an `identity` for each of those. Core ML wants every input read.
void read_every_input(Function& function);

}  // namespace russet::ir
