#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "backend/compiler.h"
#include "backend/outer_sum.h"
#include "base/thread_pool.h"
#include "russet/tensor.h"

namespace russet::backend {

/// Between executables, a float tensor is fp32 and an integer or boolean tensor is int32.
constexpr DType compute_dtype(DType dtype) { return is_float(dtype) ? DType::fp32 : DType::int32; }

/// A state holds its declared type, if kernels can convert that. With Precision::fp32 nothing is
/// rounded, so floats are held as fp32.
constexpr DType state_dtype(DType declared, Precision precision) {
  const bool is_narrow = declared == DType::fp16
                             ? precision != Precision::fp32
                             : declared == DType::int8 || declared == DType::uint8;
  return is_narrow ? declared : compute_dtype(declared);
}

/// Uninitialized bytes on a 64-byte boundary, which both the back end and the host can address.
using Memory = std::shared_ptr<std::byte>;

/// A device that runs ops. The runtime knows no other way to compute. Several threads may use one
/// at once, and it must outlive its compilers and executables.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Whether it can compile every version of the op.
  virtual bool supports(std::string_view op_type) const = 0;
  /// Whether the positions at which states are updated must be known or guessed when it plans.
  virtual bool pins_positions() const { return false; }
  virtual std::unique_ptr<Compiler> make_compiler(const CompilerOptions& options) = 0;

  virtual Memory allocate(size_t bytes) = 0;
  /// Copies between views of one shape, and converts as russet::convert() does.
  virtual void copy(const TensorView& from, const MutableTensorView& to) = 0;
  /// Rounds each value, in place, to the nearest that fp16 holds.
  virtual void round_to_half(float* values, int64_t count) = 0;

  /// Zeros. Null if such a sum is better kept on the host.
  virtual std::unique_ptr<OuterSum> make_outer_sum(int64_t /*rows*/, int64_t /*columns*/) {
    return nullptr;
  }

  /// The host's threads, which work beside the runs shares with them.
  virtual ThreadPool& pool() = 0;
};

}  // namespace russet::backend
