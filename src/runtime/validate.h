#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "ir/program.h"

namespace russet::runtime {

/// The types of the function's ops that cannot run on `backend`, sorted.
std::vector<std::string> unsupported_ops(const ir::Function& function,
                                         const backend::Backend& backend);

/// Checks each op against its signature, and that control flow's blocks fit their ops. Shapes are
/// checked later, by the plans.
void validate(const ir::Function& function);

}  // namespace russet::runtime
