#include "ops/axes.h"
#include "ops/families.h"

namespace russet::ops {

// From iOS17 a parameter may be wider than `x`. Every version allows that here.
void define_unary_ops(Registry& registry) {
  using enum ir::Opset;
  for (const char* op : {"acos", "asin", "atan", "atanh", "ceil", "cos", "cosh", "erf", "exp",
                         "floor", "round", "sin", "sinh", "sqrt", "tan", "tanh"}) {
    registry.add(op, ios15, "x: float", same_as_x);
  }
  for (const char* op : {"abs", "exp2", "sign", "square"}) {
    registry.add(op, ios15, "x: float|int32", same_as_x);
  }
  registry.add("logical_not", ios15, "x: bool", same_as_x);
  registry.add("clip", ios15, "x: float, alpha: float const, beta: float const", with_scalars);
  registry.add("inverse", ios15, "x: float, epsilon: float const = 1e-4", with_scalars);
  registry.add("log", ios15, "x: float, epsilon: float const = 1e-45", with_scalars);
  registry.add("rsqrt", ios15, "x: float, epsilon: float const = 1e-12", with_scalars);
  registry.add("threshold", ios15, "x: float|int32, alpha: float|int32 const", with_scalars);

  registry.mark(&Traits::fuses_after_integers, {"tanh"});
  registry.mark(&Traits::keeps_error_small, {"tanh"});
  registry.mark(&Traits::bounds_result, {"cos", "erf", "sign", "sin", "tanh"});
  registry.traits("clip").flat_outside = [](const Call& call) {
    return std::pair<float, float>(call.real("alpha"), call.real("beta"));
  };
  registry.mark(&Traits::clamps, {"clip", "threshold"});
  registry.mark(&Traits::may_guard_against_zero, {"clip", "threshold"});
}

}  // namespace russet::ops
