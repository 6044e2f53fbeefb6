#pragma once

#include <optional>
#include <vector>

#include "cpu/kernels/activation.h"
#include "cpu/lowering.h"

namespace russet::cpu {

/// What an op does to each float of its input `x`, if that is all it does and there is a vector
/// routine for it.
std::optional<kernels::Activation> activation_of(const ops::Call& call);

/// Ops that together apply one activation.
struct ActivationOps {
  kernels::Activation activation;
  std::vector<const ir::Operation*> ops;

  bool is_clamp() const { return activation.kind == kernels::Activation::Kind::clamp; }
  ir::ValueId result() const { return ops.back()->outputs[0]; }
  /// Returns the result.
  ir::ValueId absorb(Lowering& plan) const;
};

/// The activation that is all that reads `value`, if a fused kernel may skip `value`.
std::optional<ActivationOps> activation_after(const Lowering& plan, ir::ValueId value);

/// Absorbs the one op that reads `value`, and returns its output.
ir::ValueId absorb_consumer(Lowering& plan, ir::ValueId value);

/// Binds an op of the input `x` to an activation.
void emit_activation(const ops::Call& call, const kernels::Activation& activation, Lowering& plan);

/// The binding of every op that activation_of() describes.
void bind_activation(const ops::Call& call, Lowering& plan);

}  // namespace russet::cpu
