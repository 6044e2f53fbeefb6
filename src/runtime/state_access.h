#pragma once

#include <vector>

#include "ir/program.h"

namespace russet::runtime {

/// The inputs of the function that are states.
std::vector<ir::ValueId> states_of(const ir::Function& function);

/// Rearranges a valid function so that a back end can work on its states where they lie:
///  - A `write_state` of an updated value directly follows the op that updates it, unless the state
///    is accessed in between.
///  - An op that uses a state's present contents gets them from a `read_state` directly before it,
///    so that they never pass from plan to plan as a copy.
/// Value ids are kept.
void localize_state_access(ir::Function& function);

/// Whether the op's result is one of its inputs with a part replaced.
bool updates_part(const ir::Operation& op);

}  // namespace russet::runtime
