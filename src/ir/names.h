#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ir/model.h"

namespace russet::ir {

/// Whether MIL's parser takes this as a value's name in a function of the opset.
bool is_identifier(std::string_view name, Opset opset);

/// The name that coremltools would give in its place, which every opset takes.
std::string to_identifier(std::string_view name);

using NewNames = std::map<std::string, std::string, std::less<>>;

/// Renames features, and the values that bear their names, in every stage and all at once.
void rename_features(Model& model, const NewNames& names);

/// Gives an upgraded NeuralNetwork's features the names that they have in `original`, so that the
/// two take the same samples and their outputs can be paired.
void restore_feature_names(Model& upgraded, const Description& original);

}  // namespace russet::ir
