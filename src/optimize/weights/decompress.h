#pragma once

#include "backend/backend.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

/// Turns `constexpr_*` ops into constants with the values that a run computes with, where the
/// recipe says so for all their readers. They are computed as they are read, so `backend` must
/// outlive the function's constants.
void decompress(ir::Function& function, const Recipe& recipe, backend::Backend& backend,
                const Recorder& recorder);

}  // namespace russet::optimize
