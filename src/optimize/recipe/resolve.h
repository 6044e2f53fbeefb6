#pragma once

#include <span>
#include <vector>

#include "ir/model.h"
#include "optimize/recipe/recipe.h"

namespace russet::optimize {

// The one place where defaults, options and a configuration file meet. Each throws for what cannot
// be done.

Recipe resolve(const QuantizeOptions& options, const ir::Model& model, bool has_samples);
/// With a budget, the recipe says only which weights may be compressed.
Recipe resolve(const CompressOptions& options, std::span<const ir::Model> parts, bool has_data);
/// What compressing with data and with only this configuration file would do.
Recipe resolve_config(const std::string& text, std::span<const ir::Model> parts);

/// The recipe for each of a model's parts.
std::vector<Recipe> by_part(const Recipe& recipe, std::span<const ir::Model> parts);

}  // namespace russet::optimize
