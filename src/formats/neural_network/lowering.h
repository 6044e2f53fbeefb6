#pragma once

#include <string>
#include <string_view>

#include "ir/model.h"
#include "russet/custom.h"

// A NeuralNetwork is lowered to an ML Program as it is read, so nothing else has to know of layers.

namespace russet::formats {

/// Gives `model`, which has its description, the ML Program that computes what a NeuralNetwork
/// does. It has the oldest opset that can express it. Throws if none can, and leaves the body as it
/// was. `kind` is the network's kind in words.
void lower_neural_network(std::string_view network, const std::string& kind, ir::Model& model,
                          const CustomFunctions& custom = {});

}  // namespace russet::formats
