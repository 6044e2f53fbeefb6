#pragma once

#include "runtime/stage.h"

namespace russet::runtime {

/// For trees, a linear model or a feature stage. `parameters` must outlive it.
std::unique_ptr<Stage> make_classic_stage(const ir::ClassicParameters& parameters,
                                          const Interface& interface, const StageSetup& setup);

}  // namespace russet::runtime
