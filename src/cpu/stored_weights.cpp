#include "cpu/stored_weights.h"

namespace russet::cpu {

std::optional<kernels::CodedWeight> stored_weight(const Lowering& plan, ir::ValueId value) {
  const ops::Scope& scope = plan.scope();
  const auto is_stored = [&](ir::ValueId id) { return scope.function()[id].constant.has_value(); };
  const DType dtype = scope.type(value).dtype;
  if ((dtype != DType::fp16 && dtype != DType::fp32) || scope.shape(value).count() == 0) return {};
  if (is_stored(value)) return plain_weight(scope.value(value), dtype);

  const ir::Operation* op = plan.producer(value);
  if (op == nullptr || !op->is_constexpr() || op->type.find("sparse") != std::string::npos) {
    return {};
  }
  bool all_stored = true;
  ir::for_each_use(*op, [&](ir::ValueId input) { all_stored = all_stored && is_stored(input); });
  if (!all_stored) return {};
  return coded_weight(ops::Call(scope, *op));
}

}  // namespace russet::cpu
