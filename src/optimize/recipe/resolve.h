#pragma once

#include "ir/model.h"
#include "optimize/recipe/recipe.h"

namespace russet::optimize {

// The one place where defaults, options and a configuration file meet. Each throws for what cannot
// be done.

Recipe resolve(const QuantizeOptions& options, const ir::Model& model, bool has_samples);
Recipe resolve(const CompressOptions& options, const ir::Model& model);

}  // namespace russet::optimize
