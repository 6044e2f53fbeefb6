#pragma once

#include <map>
#include <optional>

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
  Weights(Device& device, const ir::UseDef& uses) : store_(device), uses_(uses) {}

  /// With `as_stored`, a compressed weight stays so if the shaders can decode its form.
  const Weight& of(const ops::Scope& scope, ir::ValueId id, bool as_stored);

 private:
  ConstantStore store_;
  const ir::UseDef& uses_;
  std::map<std::pair<ir::ValueId, bool>, Weight> uploaded_;
};

}  // namespace russet::gpu
