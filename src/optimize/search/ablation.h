#pragma once

#include <span>

#include "optimize/search/float_search.h"

namespace russet::optimize {

/// For each of the named ops, the noise over the signal that the rounding of its inputs and result
/// alone puts into the median sample's outputs. It costs a run of the samples for each.
OpNoise harm_to_outputs(const ir::Model& quantized, const OpNames& names,
                        std::span<const Sample> samples, const runtime::SessionOptions& session,
                        const ProgressCallback& progress);

}  // namespace russet::optimize
