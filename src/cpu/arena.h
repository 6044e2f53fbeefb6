#pragma once

#include <cstdint>
#include <vector>

#include "cpu/schedule.h"

namespace russet::cpu {

/// Where a schedule's temporary buffers lie in one block of memory.
struct ArenaLayout {
  /// Indexed by BufferId.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// Buffers share memory unless some step finds both alive.
ArenaLayout lay_out_arena(const Schedule& schedule);

}  // namespace russet::cpu
