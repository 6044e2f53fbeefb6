#pragma once

#include "formats/yaml.h"
#include "language/layout.h"

namespace russet::language {

/// Reads the `model_info` of ANEMLL's meta.yaml, and finds the models that it names in `folder`.
Layout read_anemll(const formats::Yaml& info, const std::string& folder);

}  // namespace russet::language
