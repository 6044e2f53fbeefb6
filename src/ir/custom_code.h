#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "russet/custom.h"

namespace russet::ir {

/// The op that a custom layer becomes. It has an empty block, so that plans end before it as they
/// do before control flow. Its `index` is one into Function::custom_layers.
inline constexpr std::string_view kCustomOp = "russet.custom";

/// A user's function, with what the model stores for it.
struct CustomCode {
  std::string name;
  CustomFunction function;
  CustomCall stored;

  /// Throws unless the function returns `outputs` values.
  std::vector<Feature> call(std::vector<Feature> inputs, size_t outputs) const;
};

}  // namespace russet::ir
