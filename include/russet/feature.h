#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "russet/tensor.h"

namespace russet {

/// Pixels as [height, width, channels]: three channels in RGB order, or one of grey. They are
/// uint8, except that grey may be a float type.
struct Image {
  Tensor pixels;
};

/// A dictionary, such as a classifier's score for each label in the model's order. With no values,
/// it is a sequence of its labels. An empty sequence is a Tensor with no elements.
struct Scores {
  std::variant<std::vector<std::string>, std::vector<int64_t>> labels;
  std::vector<double> values;
};

inline bool is_sequence(const Scores& scores) {
  return scores.values.empty() &&
         std::visit([](const auto& labels) { return !labels.empty(); }, scores.labels);
}

/// An input or an output of a model.
using Feature = std::variant<Tensor, Image, std::string, int64_t, double, Scores>;
using Features = std::map<std::string, Feature, std::less<>>;

}  // namespace russet
