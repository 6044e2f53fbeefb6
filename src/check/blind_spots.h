#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "ir/model.h"

namespace russet::rules {

/// A sentence for each part of the model that Russet does not understand, so that the silence of
/// the rules about it means nothing.
std::vector<std::string> blind_spots(const ir::Model& model, const backend::Backend& backend);

}  // namespace russet::rules
