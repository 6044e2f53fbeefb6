#include "cpu/epilogues.h"

#include "cpu/activations.h"

namespace russet::cpu {
namespace {

/// What the one op that reads `value` adds to it, if that has its shape and can be read already.
std::optional<ir::ValueId> residual_of(const Lowering& plan, ir::ValueId value) {
  const ir::Operation* add = plan.sole_consumer(value);
  if (add == nullptr || add->type != "add") return std::nullopt;
  const ir::ValueId other = add->input(add->input("x") == value ? "y" : "x");
  const bool suits = plan.scope().shape(other) == plan.scope().shape(value) &&
                     plan.is_ready(origin_of(plan, other).value);
  return suits ? std::optional(other) : std::nullopt;
}

}  // namespace

PlannedEpilogue::PlannedEpilogue(Lowering& plan, const ops::Call& call, const Layout& layout,
                                 int64_t stride)
    : PlannedEpilogue(plan, call.output(), layout, stride,
                      plan.read_optional<float>(call, "bias")) {}

PlannedEpilogue::PlannedEpilogue(Lowering& plan, ir::ValueId value, const Layout& layout,
                                 int64_t stride, In<float> bias)
    : epilogue_{.stride = stride},
      bias_(bias),
      sink_(plan, absorb_steps(plan, value, layout), layout) {}

ir::ValueId PlannedEpilogue::absorb_steps(Lowering& plan, ir::ValueId value, const Layout& layout) {
  // A quantized model has a pair of these between a layer and the sum or activation after it.
  const ir::Operation* first = plan.sole_consumer(value);
  if (const auto quantize = encoding_if("quantize", first, plan)) {
    const ir::Operation* second = plan.sole_consumer(first->outputs[0]);
    const auto dequantize = encoding_if("dequantize", second, plan);
    if (dequantize &&
        (residual_of(plan, second->outputs[0]) || activation_after(plan, second->outputs[0]))) {
      epilogue_.quantize = *quantize;
      epilogue_.dequantize = *dequantize;
      value = absorb_consumer(plan, absorb_consumer(plan, value));
    }
  }
  if (const auto residual = residual_of(plan, value)) {
    residual_.emplace(plan, *residual, layout);
    value = absorb_consumer(plan, value);
  }
  const auto activation = activation_after(plan, value);
  if (activation && !activation->is_clamp()) {  // A sink clamps.
    epilogue_.activation = activation->activation;
    value = activation->absorb(plan);
  }
  return value;
}

kernels::Epilogue PlannedEpilogue::in(const Frame& frame) const {
  kernels::Epilogue epilogue = epilogue_;
  epilogue.bias = frame[bias_];
  if (residual_) epilogue.residual = residual_->in(frame);
  epilogue.output = sink_.in(frame);
  return epilogue;
}

}  // namespace russet::cpu
