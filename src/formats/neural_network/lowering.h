#pragma once

#include <string_view>

#include "ir/model.h"

// A NeuralNetwork is lowered to an ML Program as it is read, so nothing else has to know of layers.

namespace russet::formats {

/// Lowers a NeuralNetwork, NeuralNetworkClassifier or NeuralNetworkRegressor message, at the oldest
/// opset that can express it. Throws if an ML Program cannot express it.
ir::Program lower_neural_network(std::string_view network, const Interface& interface);

/// Makes a model's descriptions match its lowered programs, for writing: arrays of doubles become
/// fp32, and outputs declare their actual shapes. A model with nothing lowered is unchanged.
ir::Model described_as_programs(ir::Model model);

}  // namespace russet::formats
