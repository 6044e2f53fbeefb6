#pragma once

#include <map>
#include <optional>

#include "cpu/coding/coded_weights.h"
#include "gpu/buffer.h"
#include "ir/use_def.h"
#include "ops/scope.h"

namespace russet::gpu {

/// A tensor on the device, as words, halves or codes.
struct Weight {
  Stored elements;
  int storage = kWords;
  /// These two are for codes.
  Stored tables;
  Coding coding = {};
};

/// Floats stay in their width, and integers become int32.
Weight upload(const Tensor& tensor, ConstantStore& store);

/// A function's constants, each uploaded once for all its plans.
class Weights {
 public:
  Weights(Device& device, const ir::UseDef& uses) : device_(device), store_(device), uses_(uses) {}

  /// With `as_stored`, a compressed weight stays so if the shaders can decode its form.
  const Weight& of(const ops::Scope& scope, ir::ValueId id, bool as_stored);
  /// A matrix that is too large for one range of a buffer, as bands of so many rows. Otherwise
  /// empty.
  const std::vector<std::pair<int64_t, Weight>>& bands_of(const ops::Scope& scope, ir::ValueId id);

 private:
  std::optional<kernels::CodedWeight> codes_of(const ops::Scope& scope, ir::ValueId id) const;

  Device& device_;
  ConstantStore store_;
  const ir::UseDef& uses_;
  std::map<std::pair<ir::ValueId, bool>, Weight> uploaded_;
  std::map<ir::ValueId, std::vector<std::pair<int64_t, Weight>>> bands_;
};

}  // namespace russet::gpu
