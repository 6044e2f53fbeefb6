#include <algorithm>
#include <cmath>

#include "ops/axes.h"
#include "ops/choice.h"
#include "ops/families.h"

namespace russet::ops {
namespace {

Types per_channel(const Call& call) {
  require_per_channel(call, {"alpha", "beta"});
  return same_as_x(call);
}

Types gelu(const Call& call) {
  choice(call, "mode", {"EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"});
  return same_as_x(call);
}

Types softmax(const Call& call) {
  call.axis("axis", call.shape("x").rank());
  return same_as_x(call);
}

}  // namespace

// From iOS17 a parameter may be wider than `x`. Every version allows that here.
void define_activation_ops(Registry& registry) {
  using enum ir::Opset;
  constexpr std::string_view kAlpha = "x: float, alpha: float const";
  constexpr std::string_view kAlphaBeta = "x: float, alpha: float const, beta: float const";
  for (const char* op : {"relu", "relu6", "sigmoid", "silu", "softplus", "softsign"}) {
    registry.add(op, ios15, "x: float", same_as_x);
  }
  for (const char* op : {"elu", "leaky_relu", "thresholded_relu"}) {
    registry.add(op, ios15, kAlpha, with_scalars);
  }
  for (const char* op : {"clamped_relu", "linear_activation", "scaled_tanh", "sigmoid_hard"}) {
    registry.add(op, ios15, kAlphaBeta, with_scalars);
  }
  registry.add("prelu", ios15, kAlpha, per_channel);
  registry.add("softplus_parametric", ios15, kAlphaBeta, per_channel);
  registry.add("gelu", ios15, "x: float, mode: string const = EXACT", gelu);
  registry.add("softmax", ios15, "x: float, axis: int32 const = -1", softmax);

  registry.mark(&Traits::fuses_after_integers,
                {"relu", "relu6", "leaky_relu", "scaled_tanh", "sigmoid", "sigmoid_hard"});
  registry.mark(&Traits::keeps_error_small,
                {"relu", "relu6", "leaky_relu", "scaled_tanh", "sigmoid", "sigmoid_hard"});
  registry.mark(&Traits::ranks, {"softmax"});
  registry.traits("silu").flat_outside = [](const Call&) { return std::pair(-9.0F, INFINITY); };
  registry.traits("gelu").flat_outside = [](const Call&) { return std::pair(-4.0F, INFINITY); };
  registry.traits("sigmoid").flat_outside = [](const Call&) { return std::pair(-9.0F, 9.0F); };
  registry.traits("sigmoid_hard").flat_outside = [](const Call& call) {
    const float slope = call.real("alpha");
    const float offset = call.real("beta");
    return slope > 0 ? std::pair(-offset / slope, (1 - offset) / slope)
                     : std::pair(-INFINITY, INFINITY);
  };
  // The result jumps at the threshold, so the flat part begins a little lower.
  registry.traits("thresholded_relu").flat_outside = [](const Call& call) {
    return std::pair(std::min(call.real("alpha") * 1.1F, 0.0F), INFINITY);
  };
  registry.mark(&Traits::bounds_result,
                {"relu6", "sigmoid", "sigmoid_hard", "softmax", "softsign"});
  for (const char* op : {"leaky_relu", "relu"}) {
    registry.traits(op).commutes_with_scales = along_any_axis;
  }
}

}  // namespace russet::ops
