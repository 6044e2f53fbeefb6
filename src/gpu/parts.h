#pragma once

#include "gpu/lowering.h"

namespace russet::gpu {

/// Cuts a subgraph into stretches that the device can run and those that it cannot, compiles each
/// for its side, and joins them.
std::unique_ptr<backend::Executable> compile_in_parts(Context& context, backend::Compiler& host,
                                                      const ops::Scope& scope,
                                                      const backend::Subgraph& subgraph);

}  // namespace russet::gpu
