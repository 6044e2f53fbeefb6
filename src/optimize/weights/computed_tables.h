#pragma once

#include "ir/constant.h"

namespace russet::optimize {

/// Whether a table whose rows lie along `axis` was made by a formula and not by training: a mask,
/// or sines and cosines of the position, as rotary embeddings have. Any error there is a large one.
bool is_computed_table(const ir::Constant& table, int axis);

}  // namespace russet::optimize
