#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "russet/tensor.h"

namespace russet::kernels {

struct CodedWeight;

// Both steps of decoding cut a weight into blocks of one size, which are numbered row-major. Their
// `blocks` say how many lie along each axis.

/// code -> tables[block][code]
struct Palette {
  /// The most numbers in one table, unless the tables are plain fp32.
  static constexpr int64_t kMaxCodedTable = 4096;

  Shape blocks;
  /// [block, code, vector_size]. They may be scaled, but have no palette of their own.
  std::shared_ptr<const CodedWeight> tables;
  /// One code may stand for several neighbours along an axis.
  int64_t vector_size = 1;
  int vector_axis = 0;
};

/// x -> scales[block] * (x - offsets[block])
struct Scaling {
  Shape blocks;
  Tensor scales;
  std::optional<Tensor> offsets;
};

/// A weight as a file stores it: codes, which are looked up in any palette and then scaled by any
/// scaling. The tensors are row-major, and of any type that MIL allows.
struct CodedWeight {
  /// The type of the decoded weight. Values are rounded to it.
  DType dtype = DType::fp32;
  Shape shape;
  Tensor codes;
  std::optional<Palette> palette;
  std::optional<Scaling> scaling;

  bool is_plain() const { return !palette && !scaling; }
};

/// Decodes `count` elements from the row-major position `first`, reading nothing else of the codes.
void decode(const CodedWeight& weight, int64_t first, int64_t count, float* out);

}  // namespace russet::kernels
