#pragma once

#include <string_view>

#include "russet/description.h"
#include "russet/feature.h"

namespace russet::data {

/// The value of a dictionary or a sequence, from JSON.
Feature read_collection(std::string_view text, const FeatureDescription& input);

}  // namespace russet::data
