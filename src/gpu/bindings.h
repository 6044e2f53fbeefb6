#pragma once

#include <span>
#include <string_view>

#include "gpu/lowering.h"

namespace russet::gpu {

/// How the device runs one type of op. Element-wise ops are in links.h instead.
struct Binding {
  std::string_view op;
  void (*bind)(const ops::Call&, Lowering&);
  /// If set, says which of them it can.
  bool (*suits)(const ops::Call&) = nullptr;
  /// If set, bounds how often all of one thread's loops go round.
  int64_t (*loop_turns)(const ops::Call&) = nullptr;
};

std::span<const Binding> product_bindings();
std::span<const Binding> attention_bindings();
std::span<const Binding> line_bindings();
std::span<const Binding> movement_bindings();
std::span<const Binding> sampling_bindings();

/// Whether the device can run the op, on tensors of these sizes. The host has the `guessed` values.
bool can_bind(const ops::Call& call, const Context& context, const std::set<ir::ValueId>& guessed);
/// Whether it computes nothing, and so is not worth a crossing by itself.
bool only_moves(const ir::Operation& op);
void bind_op(const ops::Call& call, Lowering& plan);

/// If the op rearranges a moving view, or slices by guessed bounds, makes its result a moving view.
bool bind_as_moving_view(const ops::Call& call, Lowering& plan);

bool has_float_x(const ops::Call& call);

}  // namespace russet::gpu
