#pragma once

#include "ir/model.h"
#include "russet/feature.h"

namespace russet::runtime {

/// Runs the stage that ends a detector's pipeline. It returns the rows of the boxes that survive,
/// best first, cut off or padded with zeros to a number that the outputs' declared shapes allow. A
/// box's confidence is that of its best class. The threshold inputs may be left out.
Features suppress(const ir::NonMaximumSuppression& stage, const Interface& interface,
                  const Features& inputs);

}  // namespace russet::runtime
