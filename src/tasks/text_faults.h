#pragma once

#include "analysis/bad_values.h"
#include "language/text.h"

namespace russet::tasks {

/// Runs windows through a model that has the log's watch, until an op goes wrong. What follows is
/// not logged, since a fault cannot be traced through a cache. Returns how many windows were begun.
int64_t find_first_fault(const language::Model& model, const language::Windows& windows,
                         analysis::BadValueLog& log, const ProgressCallback& callback);

}  // namespace russet::tasks
