#pragma once

#include <memory>

#include "backend/backend.h"

namespace russet::cpu {

/// The processor as a back end. `threads` counts the caller; 0 is every core that the process may
/// use.
std::shared_ptr<backend::Backend> make_backend(int threads);

}  // namespace russet::cpu
