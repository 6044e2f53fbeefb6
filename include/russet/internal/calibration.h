#pragma once

#include "russet/quantize.h"

namespace russet {

/// Why it would save quantize() no work to be given statistics that were gathered elsewhere; empty
/// if it would.
std::string obstacle_to_saved_statistics(const std::string& model, const QuantizeOptions& options);

}  // namespace russet
