#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/frame.h"

namespace russet::cpu {

struct Buffer {
  enum class Kind {
    null,
    temporary,  ///< Lives from the first step that names it to the last.
    held,       ///< Lives in `contents`.
    input,      ///< The caller's memory for `value`: see backend::Argument.
    output,     ///< The same, to be written.
  };
  Kind kind = Kind::null;
  ir::ValueId value = 0;
  int64_t bytes = 0;
  std::shared_ptr<const std::byte> contents;
  /// If not 0, the buffer whose memory this one uses.
  BufferId host = 0;
};

/// The work of one binding, or a conversion between two.
struct Step {
  /// What errors and profiles charge the step to. Null for a copy in or out.
  const ir::Operation* op = nullptr;
  bool converts = false;
  /// It observes, writes a state or checks a guess, and so runs even if nothing reads its writes.
  bool has_effect = false;
  std::vector<Kernel> kernels;
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  int64_t flops = 0;
  /// A buffer that it reads and one that it writes, which may be the same memory.
  BufferId old_buffer = 0;
  BufferId new_buffer = 0;
};

/// Kernels in the order in which they run, and the buffers that they need.
struct Schedule {
  /// Indexed by BufferId.
  std::vector<Buffer> buffers = {Buffer()};
  std::vector<Step> steps;
  /// The size of the held buffers that no other schedule shares.
  int64_t private_bytes = 0;
  std::vector<backend::Takeover> takeovers;

  /// Drops the steps on which no output or effect depends, and what only they held.
  void prune();
  /// Lets each step that is the last to read its old buffer update that in place. An input
  /// qualifies if it is `dying`.
  void update_in_place(std::span<const ir::ValueId> dying);
};

}  // namespace russet::cpu
