#include "cpu/stored_weights.h"

namespace russet::cpu {
namespace {

using kernels::CodedWeight;

const ir::Operation* constant_producer(const Lowering& plan, ir::ValueId value) {
  return plan.scope().is_constant(value) ? plan.producer(value) : nullptr;
}

/// Whether the op's result has the numbers of its `x`, in the same order.
bool keeps_elements(const ops::Scope& scope, const ir::Operation& op) {
  if (op.type == "cast") {
    return scope.type(op.input("x")).dtype == DType::fp16 &&
           is_float(scope.type(op.outputs[0]).dtype);
  }
  return op.type == "identity" || op.type == "reshape" || op.type == "expand_dims" ||
         op.type == "squeeze";
}

}  // namespace

Layout stored_layout(const Lowering& plan, ir::ValueId value) {
  const ir::Operation* op = constant_producer(plan, value);
  if (op == nullptr || op->type != "transpose") return plan.layout_of(value);
  Shape permutation;
  for (const int64_t axis : ops::Call(plan.scope(), *op).integers("perm")) {
    permutation.push_back(ops::normalize_axis(axis, plan.scope().shape(value).rank()));
  }
  return Layout().transposed(permutation);
}

std::optional<CodedWeight> stored_weight(const Lowering& plan, ir::ValueId value,
                                         const Layout& layout) {
  const ops::Scope& scope = plan.scope();
  const auto [dtype, shape] = scope.type(value);
  if (!is_float(dtype) || shape.count() == 0 ||
      !layout.matches(stored_layout(plan, value), shape)) {
    return {};
  }
  const ir::Operation* op = constant_producer(plan, value);
  for (bool is_last = true;
       op != nullptr && (keeps_elements(scope, *op) || (is_last && op->type == "transpose"));
       is_last = false) {
    value = op->input("x");
    op = constant_producer(plan, value);
  }
  return coded_weight_of(scope, plan.uses(), value);
}

}  // namespace russet::cpu
