#pragma once

#include <unordered_map>

#include "backend/backend.h"
#include "base/thread_pool.h"
#include "ops/scope.h"

namespace russet::runtime {

/// The fixed shapes of a function's values, and the contents of those that can be computed ahead
/// of a run. It computes them only when they are asked for, and with the code that a run uses. It
/// keeps small results alone, so a compressed weight is expanded only while a binding packs it.
class FoldingScope final : public ops::Scope {
 public:
  /// The scope of the function's constants: `const` ops and whatever depends on them alone.
  FoldingScope(const ir::Function& function, const ir::UseDef& uses, Precision precision,
               backend::Backend& backend);
  /// An empty scope for one plan, within that of the constants.
  explicit FoldingScope(const FoldingScope* constants);

  void add_input(ir::ValueId id, const Shape& shape);
  void pin(ir::ValueId id, const Tensor& contents);
  /// Applies the op's shape rule. Returns whether its outputs are known, so that it need not run.
  bool add_op(const ir::Operation& op);

  ops::TensorType type(ir::ValueId id) const override;
  bool is_known(ir::ValueId id) const override;
  bool is_constant(ir::ValueId id) const override;
  Tensor value(ir::ValueId id) const override;

 private:
  struct Entry {
    Shape shape;
    bool known = false;
    /// Orders the ops that make known values.
    size_t position = 0;
  };

  const Entry* find(ir::ValueId id) const;
  /// The ops that must run, in order, to compute a value of this scope.
  std::vector<const ir::Operation*> ops_that_make(ir::ValueId id) const;
  void fold(const ir::Operation& op) const;

  const FoldingScope* constants_ = nullptr;
  const ir::UseDef& uses_;
  Precision precision_;
  backend::Backend& backend_;
  std::unordered_map<ir::ValueId, Entry> entries_;
  mutable std::unordered_map<ir::ValueId, Tensor> contents_;
};

}  // namespace russet::runtime
