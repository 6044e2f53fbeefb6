#pragma once

#include "api/backends.h"

namespace russet::test {

/// For a session on the processor, with no cache.
inline runtime::SessionOptions on_cpu(const ModelOptions& options = {}) {
  return api::open_backend(options);
}

}  // namespace russet::test
