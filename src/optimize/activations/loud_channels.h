#pragma once

#include <map>

#include "ir/program.h"

namespace russet::optimize {

/// A few channels of a transformer's layer give some tokens values so large that eight bits erase
/// what they give the others. This computes those channels once more, by a small layer whose result
/// stays in float, and puts them in the place of the rounded ones.
///
/// `restored` leads from each scaled result to the output of the `mul` that restores it. The
/// weights must not be compressed yet.
void bypass_loud_channels(ir::Function& function,
                          const std::map<ir::ValueId, ir::ValueId>& restored);

}  // namespace russet::optimize
