#pragma once

#include <vector>

#include "ir/model.h"
#include "russet/check.h"

namespace russet::rules {

/// Holds each op of each ML Program in the model against the Neural Engine's published limits.
std::vector<Placement> place_ops(const ir::Model& model);

}  // namespace russet::rules
