#include "data/inputs.h"

#include <algorithm>

#include "ir/names.h"

namespace russet::data {
namespace {

const FeatureDescription* find_named(std::string_view name, const Interface& interface) {
  for (const FeatureDescription& input : interface.inputs) {
    if (input.name == name) return &input;
  }
  // Samples for a NeuralNetwork also fit the ML Program that it became.
  const std::string renamed = ir::to_identifier(name);
  return renamed == name ? nullptr : find_named(renamed, interface);
}

bool is_image_stack(const Shape& shape) {
  // With three axes it is one image, unless the last is too long to be its channels.
  return shape.rank() > 3 || (shape.rank() == 3 && shape.back() > 4);
}

}  // namespace

bool is_unnamed(std::string_view key, const Interface& interface) {
  return (key.empty() || key == "arr_0") && find_named(key, interface) == nullptr;
}

const FeatureDescription* find_input(std::string_view key, const Interface& interface) {
  if (!is_unnamed(key, interface)) return find_named(key, interface);
  const std::vector<FeatureDescription>& inputs = interface.inputs;
  if (inputs.size() == 1) return inputs.data();
  const auto is_needed = [](const FeatureDescription& input) { return !input.optional; };
  if (std::count_if(inputs.begin(), inputs.end(), is_needed) != 1) return nullptr;
  return &*std::find_if(inputs.begin(), inputs.end(), is_needed);
}

void follow_renamed_inputs(Features& values, const Interface& interface) {
  for (auto next = values.begin(); next != values.end();) {
    const auto entry = next++;
    const FeatureDescription* input = find_named(entry->first, interface);
    if (input == nullptr || values.contains(input->name)) continue;
    auto renamed = values.extract(entry);
    renamed.key() = input->name;
    values.insert(std::move(renamed));
  }
}

bool is_fixed(const FeatureDescription& input, int axis) {
  const std::vector<SizeRange>& ranges = input.size_ranges;
  if (axis < std::ssize(ranges) && ranges[axis].min != ranges[axis].max) return false;
  return std::all_of(
      input.enumerated_shapes.begin(), input.enumerated_shapes.end(), [&](const Shape& shape) {
        return shape.rank() == input.shape.rank() && shape[axis] == input.shape[axis];
      });
}

bool is_stack(const Shape& shape, const FeatureDescription& input) {
  if (input.kind == FeatureKind::image) return is_image_stack(shape);
  const int rank = input.shape.rank();
  if (shape.rank() == 0 || (rank == 0 && input.kind == FeatureKind::array)) return false;
  // Otherwise the first axis counts samples only if the model fixes it, and any axes before it, at
  // 1. Thus a sequence that is too long is never mistaken for many short ones.
  for (int axis = 0; axis <= rank - shape.rank(); ++axis) {
    if (input.shape[axis] != 1 || !is_fixed(input, axis)) return false;
  }
  return shape.rank() > rank || shape[0] != 1;
}

}  // namespace russet::data
