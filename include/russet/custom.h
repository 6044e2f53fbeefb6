#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "russet/feature.h"

namespace russet {

/// What a custom layer or a stage is given.
struct CustomCall {
  /// In the order in which it lists them.
  std::vector<Feature> inputs;
  /// Those stored in the model. A flag is 0 or 1, and bytes are an array of uint8.
  Features parameters;
  /// A layer's, each as a vector of fp32.
  std::vector<Tensor> weights;
};

/// Stands in for code that a model does not hold, and returns the outputs in order. It is called on
/// the thread that runs the model.
using CustomFunction = std::function<std::vector<Feature>(const CustomCall&)>;
using CustomFunctions = std::map<std::string, CustomFunction, std::less<>>;

}  // namespace russet
