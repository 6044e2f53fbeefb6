#include "base/fail.h"
#include "ops/families.h"
#include "ops/shapes.h"

namespace russet::ops {
namespace {

TensorType joined(const Call& call, std::string_view first, std::string_view second) {
  require(call.dtype(first) == call.dtype(second),
          "'{}' and '{}' must have one type, not {} and {}", first, second, call.dtype(first),
          call.dtype(second));
  return {call.dtype(first), broadcast(call.shape(first), call.shape(second))};
}

Types arithmetic(const Call& call) { return {joined(call, "x", "y")}; }

Types comparison(const Call& call) { return {{DType::boolean, joined(call, "x", "y").shape}}; }

Types select(const Call& call) {
  const TensorType choices = joined(call, "a", "b");
  return {{choices.dtype, broadcast(call.shape("cond"), choices.shape)}};
}

}  // namespace

void define_binary_ops(Registry& registry) {
  using enum ir::Opset;
  constexpr std::string_view kNumbers = "x: float|int32, y: float|int32";
  for (const char* op :
       {"add", "floor_div", "maximum", "minimum", "mod", "mul", "pow", "real_div", "sub"}) {
    registry.add(op, ios15, kNumbers, arithmetic);
  }
  for (const char* op : {"equal", "greater", "greater_equal", "less", "less_equal", "not_equal"}) {
    registry.add(op, ios15, kNumbers, comparison);
  }
  for (const char* op : {"logical_and", "logical_or", "logical_xor"}) {
    registry.add(op, ios15, "x: bool, y: bool", arithmetic);
  }
  registry.add("select", ios15, "cond: bool, a: float|int32|bool, b: float|int32|bool", select);

  registry.mark(&Traits::clamps, {"maximum", "minimum"});
  registry.mark(&Traits::may_guard_against_zero, {"add", "maximum"});
  registry.mark(&Traits::offsets, {"add", "sub"});
  registry.mark(&Traits::multiplies, {"mul"});
  registry.mark(&Traits::divides, {"floor_div", "real_div"});
  registry.mark(&Traits::carries_masks, {"add", "maximum", "mul", "real_div", "select", "sub"});

  Traits& add = registry.traits("add");
  add.integer_form = IntegerForm::sum;
  add.operands = {"x", "y"};
  add.keeps_error_small = true;
  add.commutes_with_scales = [](const Call& call, int) {
    return call.shape("x").rank() == call.shape("y").rank();
  };
}

}  // namespace russet::ops
