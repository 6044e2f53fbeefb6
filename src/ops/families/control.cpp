#include "base/fail.h"
#include "ir/custom_code.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

Types read_state(const Call& call) { return {call.type("input")}; }

Types write_state(const Call& call) {
  const TensorType state = call.type("input");
  const TensorType data = call.type("data");
  const std::string& name = call.scope().function()[call.input("input")].name;
  require(data.shape == state.shape, "the state '{}' has the shape {}, but is given {}", name,
          state.shape, data.shape);
  require(is_float(data.dtype) == is_float(state.dtype), "the state '{}' is {}, but is given {}",
          name, state.dtype, data.dtype);
  return {};
}

}  // namespace

void define_control_ops(Registry& registry) {
  using enum ir::Opset;
  const auto add = [&](std::string_view name, ir::Opset since, std::string_view signature) {
    registry.add(name, since, signature, nullptr, Effect::executor);
  };
  add("const", ios15, "");
  add("cond", ios15, "pred: bool");
  add("while_loop", ios15, "loop_vars...: any");
  add(ir::kCustomOp, ios15, "x...: float, index: int32 const");
  add("classify", ios15, "probabilities: float, classes: int|string const");
  registry.add("read_state", ios18, "input: any", read_state, Effect::executor);
  registry.add("write_state", ios18, "input: any, data: any", write_state, Effect::executor);
}

}  // namespace russet::ops
