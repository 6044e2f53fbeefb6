#pragma once

#include <cstdint>

namespace russet {

/// The most that the process has had resident, mapped files included.
int64_t peak_memory_bytes();

}  // namespace russet
