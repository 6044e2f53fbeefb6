#include "gpu/bindings.h"

#include <algorithm>

namespace russet::gpu {
namespace {

const Binding* find_in(std::span<const Binding> family, std::string_view op) {
  const auto found = std::ranges::find(family, op, &Binding::op);
  return found != family.end() ? &*found : nullptr;
}

const Binding* find_binding(std::string_view op) {
  for (const auto family :
       {product_bindings, line_bindings, movement_bindings, sampling_bindings}) {
    if (const Binding* found = find_in(family(), op)) return found;
  }
  return nullptr;
}

/// A shader sees a tensor as one buffer, and counts its elements in 32 bits.
bool fits_device(const ops::Scope& scope, ir::ValueId id, const Context& context) {
  const ir::Value& value = scope.function()[id];
  if (value.type.dtype == DType::string) return true;
  const bool is_state = value.type.kind == ir::TypeKind::state;
  if (is_state ? bit_width(value.type.dtype) < 16 : value.type.kind != ir::TypeKind::tensor)
    return false;
  const int64_t count = scope.shape(id).count();
  const bool stays_half = value.constant && value.type.dtype == DType::fp16;
  const int64_t range = context.device.adapter().limits.maxStorageBufferRange;
  return count > 0 && count <= INT32_MAX / 2 &&
         aligned(context.device, count * (stays_half ? 2 : 4)) <= range;
}

}  // namespace

bool has_float_x(const ops::Call& call) { return is_float(call.dtype("x")); }

bool can_bind(const ops::Call& call, const Context& context) {
  bool fits = true;
  const auto look_at = [&](ir::ValueId id) {
    fits = fits && fits_device(call.scope(), id, context);
  };
  ir::for_each_use(call.op(), look_at);
  std::ranges::for_each(call.op().outputs, look_at);
  if (!fits) return false;
  const Binding* binding = find_binding(call.op().type);
  if (binding == nullptr) return links_of(call, first_input(call)).has_value();
  // Past 65,535 turns lavapipe ends a thread's loops, and goes on without a word.
  constexpr int64_t kMostSoftwareTurns = 60'000;
  if (context.device.adapter().info.kind == "software" && binding->loop_turns != nullptr &&
      binding->loop_turns(call) > kMostSoftwareTurns) {
    return false;
  }
  return binding->suits == nullptr || binding->suits(call);
}

bool only_moves(const ir::Operation& op) {
  return op.type == "cast" || find_in(movement_bindings(), op.type) != nullptr;
}

void bind_op(const ops::Call& call, Lowering& plan) {
  if (const Binding* binding = find_binding(call.op().type)) return binding->bind(call, plan);
  const ir::ValueId x = first_input(call);
  plan.finish(Lowering::map_of(broadcast(plan.read(x), call.output_shape())), call.output(),
              links_of(call, x).value());
}

}  // namespace russet::gpu
