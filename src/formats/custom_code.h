#pragma once

#include "formats/protobuf.h"
#include "ir/model.h"
#include "russet/custom.h"

namespace russet::formats {

/// Lets the stages and the custom layers that have a function in `custom` run. Throws for a
/// function that the model has no use for.
void supply_custom_code(ir::Model& model, const CustomFunctions& custom);

/// From the map of a custom layer or a custom model.
Features read_custom_parameters(const Message::Map& entries);

}  // namespace russet::formats
