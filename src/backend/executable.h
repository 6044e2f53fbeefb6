#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <span>

#include "backend/summary.h"
#include "base/function_ref.h"
#include "ir/program.h"
#include "russet/progress.h"

namespace russet::backend {

/// One step of an executable, timed.
struct StepTime {
  enum class Site { processor, device, to_device, to_host };

  /// Null for a copy of an input or an output.
  const ir::Operation* op;
  /// Whether the step only changes the layout or the type of what `op` reads.
  bool converts;
  int64_t flops;
  double seconds;
  Site site = Site::processor;
};

using Profiler = std::function<void(const StepTime&)>;

class Journal;

/// What a run reports to, and asks of, its caller.
struct Hooks {
  /// Sees each observed value. Its axes may lie in any order, but it has no gaps.
  FunctionRef<void(ir::ValueId, const TensorView&)> observe;
  FunctionRef<void(ir::ValueId, const Summary&)> observe_summary;
  /// Gives a new seed for a random op on each call.
  FunctionRef<uint64_t()> next_seed;
  /// These two may be null.
  const ProgressCallback* progress = nullptr;
  const Profiler* profiler = nullptr;
  /// States are written through this. It may be null if there are none.
  Journal* journal = nullptr;
};

/// An input or an output. It is row-major, in its compute_dtype() or its state_dtype().
struct Argument {
  void* data;
  const Shape& shape;
};
using Arguments = FunctionRef<Argument(ir::ValueId)>;

/// An output that is computed faster if it is given the memory of a dying input.
struct Takeover {
  ir::ValueId input;
  ir::ValueId output;
};

/// Ends a run that needs another executable; see Subgraph. States may have been written.
class WrongGuess : public std::exception {
 public:
  const char* what() const noexcept override { return "a plan does not fit its inputs"; }
};

/// A subgraph, compiled for fixed shapes. It never changes, so threads share it.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual int64_t scratch_bytes() const = 0;
  /// An estimate of the memory that would be freed with this object.
  virtual int64_t private_bytes() const = 0;

  virtual std::span<const Takeover> takeovers() const { return {}; }

  /// `scratch` comes from Backend::allocate(), and serves one run at a time. It allocates nothing,
  /// and an error names the op.
  virtual void run(std::byte* scratch, Arguments arguments, const Hooks& hooks) const = 0;
};

}  // namespace russet::backend
