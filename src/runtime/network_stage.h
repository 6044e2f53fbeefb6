#pragma once

#include "runtime/stage.h"

namespace russet::runtime {

/// For a NeuralNetwork that has Model::other_ranks. Inputs of the declared ranks go to its program.
/// For others it is lowered again, when they first come.
std::unique_ptr<Stage> make_network_stage(const ir::Model& model, const Interface& interface,
                                          const StageSetup& setup);

}  // namespace russet::runtime
