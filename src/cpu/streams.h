#pragma once

#include <optional>

#include "cpu/coding/coded_weights.h"
#include "cpu/kernels/stream.h"
#include "cpu/lowering.h"

namespace russet::cpu {

/// Empty unless `op` has the given type and one scale.
std::optional<kernels::Encoding> encoding_if(std::string_view type, const ir::Operation* op,
                                             const Lowering& plan);

/// A value and the way in which it is stored.
struct Encoded {
  ir::ValueId value;
  kernels::Encoding encoding;
};

/// The codes that a `dequantize` makes a float value from, if it may be skipped; else the value.
Encoded origin_of(const Lowering& plan, ir::ValueId value);

/// The buffer behind a kernel's Source.
class PlannedSource {
 public:
  /// Reads a float value, or the codes that a `dequantize` would make it from.
  PlannedSource(Lowering& plan, ir::ValueId value, const Layout& layout);
  /// Reads a value that is stored in `encoding`.
  PlannedSource(Lowering& plan, ir::ValueId value, const Layout& layout,
                const kernels::Encoding& encoding);

  kernels::Source in(const Frame& frame) const { return {frame[buffer_], encoding_}; }

 private:
  In<void> buffer_;
  kernels::Encoding encoding_;
};

/// The buffer behind a kernel's Sink.
class PlannedSink {
 public:
  /// Writes a float value, or absorbs the clamp and the `quantize` after it and writes their
  /// result.
  PlannedSink(Lowering& plan, ir::ValueId value, const Layout& layout);
  /// Writes a value that is stored in `encoding`.
  PlannedSink(Lowering& plan, ir::ValueId value, const Layout& layout,
              const kernels::Encoding& encoding);

  kernels::Sink in(const Frame& frame) const {
    kernels::Sink sink = sink_;
    sink.data = frame[buffer_];
    return sink;
  }

 private:
  Out<void> buffer_;
  kernels::Sink sink_;
};

}  // namespace russet::cpu
