#include "cpu/stored_weights.h"

namespace russet::cpu {
namespace {

using kernels::CodedWeight;

/// The longest useful chain of constexpr ops: scaled tables, a palette, and its channels' scales.
constexpr int kMaxNesting = 3;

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

std::optional<CodedWeight> nested_weight(const Lowering& plan, ir::ValueId value, int nesting) {
  const ops::Scope& scope = plan.scope();
  const auto is_stored = [&](ir::ValueId id) { return scope.function()[id].constant.has_value(); };
  if (is_stored(value)) return plain_weight(scope.value(value), scope.type(value).dtype);
  const ir::Operation* op = plan.producer(value);
  if (nesting == 0 || op == nullptr || !op->is_constexpr() ||
      op->type.find("sparse") != std::string::npos) {
    return {};
  }
  std::vector<ir::ValueId> computed;
  ir::for_each_use(*op, [&](ir::ValueId input) {
    if (!is_stored(input)) computed.push_back(input);
  });
  const ops::Call call(scope, *op);
  if (computed.empty()) return coded_weight(call);

  const auto is_computed = [&](std::string_view parameter) {
    return call.has(parameter) && computed == std::vector{call.input(parameter)};
  };
  const std::optional<CodedWeight> inner = nested_weight(plan, computed[0], nesting - 1);
  if (!inner) return {};
  if (is_computed("lut") && !inner->palette) return palettized_weight(call, *inner);
  // Data in fp32 would first have to be rounded to a narrower scale's type.
  if (is_computed("data") && !inner->scaling &&
      (inner->dtype != DType::fp32 || call.dtype("scale") == DType::fp32)) {
    return scaled_weight(call, *inner);
  }
  return {};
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
  return nested_weight(plan, value, kMaxNesting);
}

}  // namespace russet::cpu
