#pragma once

#include <string>
#include <vector>

#include "ir/model.h"

// A lowered NeuralNetwork keeps the description of its file. It is written as an ML Program, which
// has other rules.

namespace russet::formats {

/// Whether the model, or one of its stages, was a NeuralNetwork.
bool holds_lowered(const ir::Model& model);

/// Makes a model's descriptions and names fit its lowered programs, for writing. A model with
/// nothing lowered is unchanged.
ir::Model described_as_programs(ir::Model model);

/// A sentence for each change that described_as_programs() makes which an app would notice.
std::vector<std::string> upgrade_notes(const ir::Model& model);

}  // namespace russet::formats
