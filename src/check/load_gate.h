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

/// A load failure that `written` may have on a device and that none of the originals has.
/// `originals` is called only if `written` has such a finding.
std::optional<Finding> new_load_failure(const ir::Model& written,
                                        FunctionRef<std::vector<Original>()> originals);

}  // namespace russet::rules
