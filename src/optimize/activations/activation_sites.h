#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "analysis/statistics.h"
#include "ir/use_def.h"
#include "optimize/recipe/outcomes.h"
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
  /// Whether `result` is quantized only to close the pattern, since it goes on in float.
  bool only_closes = false;

  /// Such an op may read a rounded value. One that the settings skip may not.
  bool is_in_float_unasked() const {
    return !skipped_because.empty() && skipped_because != kSkippedBySettings;
  }
};

/// The sites of a function, in program order. They follow from its structure, not from data.
std::vector<ActivationSite> find_activation_sites(const ir::Function& function,
                                                  const ir::UseDef& uses, const Recipe& recipe);

/// The values whose ranges the sites need.
std::set<ir::ValueId> activations_to_watch(const ir::Function& function, const Recipe& recipe);
/// Those that the automatic method needs besides: the results that no layer follows.
std::set<ir::ValueId> last_results_to_watch(const ir::Function& function, const Recipe& recipe);
/// The axis of the channels of each convolution's or linear layer's result.
analysis::ChannelAxes axes_of_results(const ir::Function& function, const Recipe& recipe);

/// The op's output, or that of the one activation that reads it and fuses with it.
ir::ValueId result_of(const ir::UseDef& uses, const ir::Operation& op);
/// Whether nothing is done with the value but to return it, perhaps in another type.
bool is_only_returned(const ir::UseDef& uses, ir::ValueId value);

}  // namespace russet::optimize
