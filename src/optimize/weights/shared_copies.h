#pragma once

#include "ir/model.h"

namespace russet::optimize {

/// Makes a function share each weight of which an earlier function has a copy. Data that goes
/// through one function then serves the others, and they go on computing alike.
void share_copies_between_functions(ir::Model& model);

}  // namespace russet::optimize
