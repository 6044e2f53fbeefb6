#pragma once

#include <optional>
#include <vector>

#include "ir/model.h"
#include "russet/check.h"

namespace russet::rules {

/// A model as it was read, and as an unchanged copy of it would be written.
struct Original {
  ir::Model as_read;
  ir::Model as_written;
};

/// A way in which `written` may fail to load on a device, and none of the originals would. Those
/// are asked for only if there is a doubt.
std::optional<Finding> new_load_failure(const ir::Model& written,
                                        FunctionRef<std::vector<Original>()> originals);

}  // namespace russet::rules
