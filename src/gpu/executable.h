#pragma once

#include "gpu/lowering.h"

namespace russet::gpu {

/// For ops that can_bind(). It allocates its buffers and descriptors and records its commands now,
/// and a run only submits them. Threads that share it take turns.
std::unique_ptr<backend::Executable> make_executable(Context& context, const ops::Scope& scope,
                                                     const backend::Subgraph& subgraph);

}  // namespace russet::gpu
