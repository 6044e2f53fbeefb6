#include "optimize/precision/fp16_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/half.h"
#include "ops/registry.h"

namespace russet::optimize {
namespace {

constexpr std::string_view kTooLarge = "a constant is too large for fp16";
constexpr std::string_view kTooSmall = "a constant is too small for fp16";
constexpr std::string_view kFollows = "its input may be beyond the range of fp16";

/// Of the finite elements that are not zero.
struct Magnitudes {
  float least = std::numeric_limits<float>::infinity();
  float greatest = 0;
};

Magnitudes magnitudes_of(const Tensor& tensor) {
  Magnitudes found;
  for (const float value : tensor.values<float>()) {
    if (value == 0 || !std::isfinite(value)) continue;
    found = {std::min(found.least, std::abs(value)), std::max(found.greatest, std::abs(value))};
  }
  return found;
}

/// Empty if fp16 holds the constant well enough for this use.
std::string_view constant_obstacle(const ir::Constant& constant, const ir::Operation& op,
                                   std::string_view parameter) {
  const Magnitudes found = magnitudes_of(constant.tensor());
  if (std::isinf(round_to_half(found.greatest))) return kTooLarge;
  const bool is_added = parameter == "bias" || parameter == "mean" || ops::traits_of(op).offsets;
  if (is_added || guards_against_zero(op, parameter) || found.greatest == 0) return {};
  // The small elements of a weight hardly count, but each one of a divisor does.
  const bool divides = parameter == "scale" || (parameter == "y" && ops::traits_of(op).divides);
  return (divides ? found.least : found.greatest) < kHalfMinNormal ? kTooSmall : "";
}

class Planner {
 public:
  Planner(const ir::Function& function, const Recipe& recipe)
      : function_(function), recipe_(recipe), uses_(function) {}

  /// Why the op stays in fp32; empty if it does not. Ops must come in order.
  std::string_view obstacle(const ir::Operation& op) {
    const std::string_view range = range_obstacle(op);
    const ops::Traits& traits = ops::traits_of(op);
    if (!range.empty() && !traits.bounds_result && (range == kFollows || !traits.clamps)) {
      for (const ir::ValueId output : op.outputs) beyond_range_.insert(output);
    }
    if (!for_op(recipe_.fp16, function_, op)) return kSkippedBySettings;
    const std::string_view kind = form_obstacle(op);
    return kind.empty() ? range : kind;
  }

 private:
  std::string_view range_obstacle(const ir::Operation& op) const {
    bool follows = false;
    ir::for_each_use(op, [&](ir::ValueId id) {
      follows |= beyond_range_.contains(id) && function_[id].type.dtype == DType::fp32;
    });
    if (follows) return kFollows;
    for (const ir::Argument& argument : op.inputs) {
      for (const ir::ValueId id : argument.values) {
        if (!is_fp32(function_[id]) || !function_[id].constant) continue;
        const std::string_view reason =
            constant_obstacle(*function_[id].constant, op, argument.parameter);
        if (!reason.empty()) return reason;
      }
    }
    return {};
  }

  std::string_view form_obstacle(const ir::Operation& op) const {
    constexpr std::string_view kNoForm = "it has no fp16 form in this opset";
    const ops::Definition* definition = ops::find_definition(op.type, function_.opset);
    if (definition == nullptr || definition->effect == ops::Effect::executor) return kNoForm;
    if (const std::string_view given = ops::traits_of(op).fp16_obstacle; !given.empty())
      return given;

    bool takes_any = false;
    for (const ir::Argument& argument : op.inputs) {
      for (const ir::ValueId id : argument.values) {
        if (!is_fp32(function_[id])) continue;
        const ir::Operation* producer = uses_.producer(id);
        if (producer != nullptr && producer->is_constexpr())
          return "its weight is compressed in fp32";
        const bool takes = takes_fp16(function_, op, argument.parameter);
        if (!takes && argument.parameter == "x") return kNoForm;
        takes_any |= takes;
      }
    }
    return takes_any ? "" : kNoForm;
  }

  const ir::Function& function_;
  const Recipe& recipe_;
  ir::UseDef uses_;
  /// Values that were computed from constants which fp16 cannot hold.
  std::set<ir::ValueId> beyond_range_;
};

}  // namespace

bool takes_fp16(const ir::Function& function, const ir::Operation& op, std::string_view parameter) {
  // Rounding these would change the size of the output.
  if (parameter.starts_with("scale_factor")) return false;
  const ops::Parameter* declared = ops::definition_of(op.type, function.opset).find(parameter);
  return declared != nullptr && declared->allows(DType::fp16);
}

bool guards_against_zero(const ir::Operation& op, std::string_view parameter) {
  return parameter == "epsilon" || ops::traits_of(op).may_guard_against_zero;
}

std::set<ir::ValueId> choose_fp16_ops(const ir::Function& function, const Recipe& recipe,
                                      const Recorder& recorder) {
  Planner planner(function, recipe);
  std::set<ir::ValueId> chosen;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    if (op.is_const() || op.is_constexpr() || op.outputs.empty()) return;
    const std::string_view reason = planner.obstacle(op);
    bool has_fp32 = false;
    ir::for_each_use(op, [&](ir::ValueId id) { has_fp32 |= is_fp32(function[id]); });
    if (!has_fp32 || op.type == "cast") return;
    if (!reason.empty()) return recorder.skipped(op, Step::fp16, reason);
    recorder.done(op, Step::fp16, "fp16");
    chosen.insert(op.outputs[0]);
  });
  return chosen;
}

}  // namespace russet::optimize
