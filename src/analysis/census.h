#pragma once

#include <span>

#include "backend/backend.h"
#include "ir/model.h"
#include "russet/inspect.h"

namespace russet::analysis {

/// Fills in the ops and the weights of some models, and what of them `backend` cannot run.
void take_census(std::span<const ir::Model* const> models, const backend::Backend& backend,
                 Inspection& inspection);

}  // namespace russet::analysis
