#pragma once

#include <string_view>

#include "ir/model.h"

// A NeuralNetwork is lowered to an ML Program as it is read, so nothing else has to know of layers.

namespace russet::formats {

/// Lowers a NeuralNetwork, NeuralNetworkClassifier or NeuralNetworkRegressor message, at the oldest
/// opset that can express it. Throws if an ML Program cannot express it.
ir::Program lower_neural_network(std::string_view network, const Interface& interface);

/// For a network that is marked updatable, and its model's encoded description.
ir::Training training_of(std::string_view network, std::string_view description);

}  // namespace russet::formats
