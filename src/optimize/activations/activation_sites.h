#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "ir/use_def.h"
#include "optimize/recipe/recipe.h"

namespace russet::optimize {

/// An op that a device can run on integers, if it stands between `dequantize` and `quantize`.
struct ActivationSite {
  const ir::Operation* op = nullptr;
  ActivationRecipe recipe;
  /// The inputs to quantize: those that are not quantized already.
  std::vector<ir::ValueId> inputs;
  /// The op's output, or that of an activation which fuses with it, if that is worth quantizing.
  std::optional<ir::ValueId> result;
  /// If not empty, the op stays in float.
  std::string_view skipped_because;
};

/// The sites of a function, in program order. They follow from its structure, not from data.
std::vector<ActivationSite> find_activation_sites(const ir::Function& function,
                                                  const ir::UseDef& uses, const Recipe& recipe);

/// The values whose ranges the sites need.
std::set<ir::ValueId> activations_to_watch(const ir::Function& function, const Recipe& recipe);

}  // namespace russet::optimize
