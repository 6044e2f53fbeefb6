#pragma once

#include <cstdint>
#include <vector>

#include "cpu/frame.h"

namespace russet::cpu {

struct Buffer {
  enum class Kind {
    null,
    temporary,  ///< Lives from the first step that names it to the last.
    held,       ///< Lives in `contents`.
    input,      ///< The caller's memory for `value`, row-major in its compute dtype.
    output,     ///< The same, to be written.
  };
  Kind kind = Kind::null;
  ir::ValueId value = 0;
  int64_t bytes = 0;
  std::shared_ptr<const std::byte> contents;
};

/// The work of one binding, or a conversion between two.
struct Step {
  /// What errors and profiles charge the step to. Null for a copy in or out.
  const ir::Operation* op = nullptr;
  bool converts = false;
  bool observes = false;
  std::vector<Kernel> kernels;
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  int64_t flops = 0;
};

/// Kernels in the order in which they run, and the buffers that they need.
struct Schedule {
  /// Indexed by BufferId.
  std::vector<Buffer> buffers = {Buffer()};
  std::vector<Step> steps;
  /// The size of the held buffers that no other schedule shares.
  int64_t private_bytes = 0;

  /// Drops the steps on which no output or observer depends, and what only they held.
  void prune();
};

}  // namespace russet::cpu
