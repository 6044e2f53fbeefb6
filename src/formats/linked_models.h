#pragma once

#include <string>

#include "base/function_ref.h"
#include "ir/model.h"

namespace russet::formats {

/// Reads the model that each linked model names, with `read`. One that cannot be found or read
/// stays foreign, with the reason.
void follow_links(ir::Model& model, FunctionRef<ir::Model(const std::string& path)> read);

}  // namespace russet::formats
