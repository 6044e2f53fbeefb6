#pragma once

#include <cstdint>
#include <string_view>

#include "russet/description.h"
#include "russet/feature.h"

// What a model's description says about the data that users give it.

namespace russet::data {

/// Whether a key names no input in particular: it is empty, or it is numpy.savez's "arr_0".
bool is_unnamed(std::string_view key, const Interface& interface);

/// The input that a key names; for an unnamed key, the only one that the model needs. Null if there
/// is no such input.
const FeatureDescription* find_input(std::string_view key, const Interface& interface);

/// Whether `input` allows no other size on `axis` than its default one.
bool is_fixed(const FeatureDescription& input, int axis);

/// Whether an array of this shape holds several samples of `input` along its first axis.
bool is_stack(const Shape& shape, const FeatureDescription& input);

/// Gives values the names that their inputs took when a NeuralNetwork became this model.
void follow_renamed_inputs(Features& values, const Interface& interface);

}  // namespace russet::data
