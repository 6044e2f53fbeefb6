#pragma once

#include <cstddef>
#include <functional>

#include "base/function_ref.h"
#include "ir/program.h"
#include "russet/progress.h"

namespace russet::backend {

/// One step of an executable, timed.
struct StepTime {
  /// Null for a copy of an input or an output.
  const ir::Operation* op;
  /// Whether the step only changes the layout or the type of what `op` reads.
  bool converts;
  int64_t flops;
  double seconds;
};

using Profiler = std::function<void(const StepTime&)>;

/// What a run reports to, and asks of, its caller.
struct Hooks {
  /// Sees each observed value. Its axes may lie in any order, but it has no gaps.
  FunctionRef<void(ir::ValueId, const TensorView&)> observe;
  /// Gives a new seed for a random op on each call.
  FunctionRef<uint64_t()> next_seed;
  /// These two may be null.
  const ProgressCallback* progress = nullptr;
  const Profiler* profiler = nullptr;
};

using AddressOf = FunctionRef<void*(ir::ValueId)>;

/// A subgraph, compiled for fixed shapes. It never changes, so threads share it.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual int64_t scratch_bytes() const = 0;
  /// An estimate of the memory that would be freed with this object.
  virtual int64_t private_bytes() const = 0;

  /// `scratch` comes from Backend::allocate(), and serves one run at a time. `address_of` says
  /// where an input or an output lies: row-major, in its compute_dtype(). It allocates nothing, and
  /// an error names the op.
  virtual void run(std::byte* scratch, AddressOf address_of, const Hooks& hooks) const = 0;
};

}  // namespace russet::backend
