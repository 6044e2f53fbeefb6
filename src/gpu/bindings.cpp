#include "gpu/bindings.h"

#include <algorithm>

namespace russet::gpu {
namespace {

const Binding* find_in(std::span<const Binding> family, std::string_view op) {
  const auto found = std::ranges::find(family, op, &Binding::op);
  return found != family.end() ? &*found : nullptr;
}

const Binding* find_binding(std::string_view op) {
  for (const auto family : {product_bindings, attention_bindings, line_bindings, movement_bindings,
                            sampling_bindings}) {
    if (const Binding* found = find_in(family(), op)) return found;
  }
  return nullptr;
}

bool fits_device(const ops::Scope& scope, ir::ValueId id, const Context& context) {
  const ir::Value& value = scope.function()[id];
  if (value.type.dtype == DType::string) return true;
  const bool is_state = value.type.kind == ir::TypeKind::state;
  if (is_state ? bit_width(value.type.dtype) < 16 : value.type.kind != ir::TypeKind::tensor)
    return false;
  const int64_t count = scope.shape(id).count();
  const bool stays_half = value.constant && value.type.dtype == DType::fp16;
  return count > 0 && count <= most_elements(context.device, stays_half ? 16 : 32);
}

}  // namespace

bool has_float_x(const ops::Call& call) { return is_float(call.dtype("x")); }

bool can_bind(const ops::Call& call, const Context& context, const std::set<ir::ValueId>& guessed) {
  const ops::Scope& scope = call.scope();
  const auto fits = [&](ir::ValueId id) { return fits_device(scope, id, context); };
  if (!std::ranges::all_of(call.op().outputs, fits)) return false;
  for (const auto& [parameter, values] : call.op().inputs) {
    // Such a weight is split by rows, each of which is no longer than `x`.
    const bool may_be_split =
        call.op().type == "linear" && parameter == "weight" && scope.is_constant(values[0]);
    if (!may_be_split && !std::ranges::all_of(values, fits)) return false;
    // A slice whose place is computed on the way stays on the processor.
    const bool is_bound = parameter == "begin" || parameter == "end" || parameter == "size";
    if (is_bound && !scope.is_known(values[0]) && !guessed.contains(values[0])) return false;
  }
  const Binding* binding = find_binding(call.op().type);
  if (binding == nullptr) return links_of(call, first_input(call)).has_value();
  if (binding->loop_turns != nullptr &&
      binding->loop_turns(call) > context.device.adapter().most_loop_turns)
    return false;
  return binding->suits == nullptr || binding->suits(call);
}

bool only_moves(const ir::Operation& op) {
  // The processor would not check the shape that a SettledScope has taken for granted.
  return op.type == "cast" ||
         (op.type != "shape" && find_in(movement_bindings(), op.type) != nullptr);
}

void bind_op(const ops::Call& call, Lowering& plan) {
  if (bind_as_moving_view(call, plan)) return;
  if (const Binding* binding = find_binding(call.op().type)) return binding->bind(call, plan);
  const ir::ValueId x = first_input(call);
  plan.finish(Lowering::map_of(broadcast(plan.read(x), call.output_shape())), call.output(),
              links_of(call, x).value());
}

}  // namespace russet::gpu
