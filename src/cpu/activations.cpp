#include "cpu/activations.h"

#include <limits>
#include <string_view>

#include "cpu/streams.h"
#include "ops/choice.h"
#include "ops/registry.h"

namespace russet::cpu {
namespace {

using kernels::Activation;
using Kind = Activation::Kind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// An op's parameters `alpha` (or `epsilon`) and `beta`, where it has them, replace those here.
struct Entry {
  std::string_view op;
  Activation activation;
};

constexpr Entry kActivations[] = {
    {"abs", {Kind::abs}},
    {"ceil", {Kind::ceil}},
    {"clamped_relu", {Kind::leaky_relu}},
    {"clip", {Kind::clamp}},
    {"elu", {Kind::elu}},
    {"erf", {Kind::erf}},
    {"exp", {Kind::exp}},
    {"floor", {Kind::floor}},
    {"inverse", {Kind::inverse}},
    {"leaky_relu", {Kind::leaky_relu, 0, kInfinity}},
    {"linear_activation", {Kind::linear}},
    {"log", {Kind::log}},
    {"relu", {Kind::clamp, 0, kInfinity}},
    {"relu6", {Kind::clamp, 0, 6}},
    {"round", {Kind::round}},
    {"rsqrt", {Kind::rsqrt}},
    {"scaled_tanh", {Kind::tanh}},
    {"sigmoid", {Kind::sigmoid}},
    {"sigmoid_hard", {Kind::sigmoid_hard}},
    {"sign", {Kind::sign}},
    {"silu", {Kind::silu, 1}},
    {"softplus", {Kind::softplus}},
    {"softsign", {Kind::softsign}},
    {"sqrt", {Kind::sqrt}},
    {"square", {Kind::square}},
    {"tanh", {Kind::tanh, 1, 1}},
    {"threshold", {Kind::clamp, 0, kInfinity}},
    {"thresholded_relu", {Kind::thresholded_relu}},
};

Activation gelu_of(const ops::Call& call) {
  constexpr Activation kModes[] = {{Kind::gelu}, {Kind::gelu_tanh}, {Kind::silu, 1.702F}};
  return kModes[ops::choice(call, "mode",
                            {"EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"})];
}

/// A hard swish is written as `value` times its `sigmoid_hard`.
std::optional<ActivationOps> hard_swish_of(const Lowering& plan, ir::ValueId value) {
  const auto readers = plan.consumers(value);
  if (readers.size() != 2 || readers[0]->type != "sigmoid_hard" || readers[1]->type != "mul" ||
      plan.sole_consumer(readers[0]->outputs[0]) != readers[1]) {
    return std::nullopt;
  }
  const ops::Call gate(plan.scope(), *readers[0]);
  return {{{Kind::hard_swish, gate.real("alpha"), gate.real("beta"), -kInfinity},
           {readers[0], readers[1]}}};
}

/// The activation that starts with an op. coremltools starts PyTorch's hard swish with a threshold.
std::optional<ActivationOps> activation_from(const Lowering& plan, const ir::Operation& op) {
  const std::optional<Activation> own = activation_of(ops::Call(plan.scope(), op));
  if (!own) return std::nullopt;
  if (own->kind == Kind::thresholded_relu) {
    if (std::optional<ActivationOps> swish = hard_swish_of(plan, op.outputs[0])) {
      swish->activation.threshold = own->alpha;
      swish->ops.insert(swish->ops.begin(), &op);
      return swish;
    }
  }
  return {{*own, {&op}}};
}

void emit_activation(ir::ValueId input, const Activation& activation, ir::ValueId output,
                     Lowering& plan) {
  const Layout layout = plan.layout_of(input);
  const int64_t count = plan.scope().shape(output).count();
  const PlannedSource x(plan, input, layout);
  const PlannedSink y(plan, output, layout);
  plan.emit(
      [=](const Frame& frame) {
        kernels::activate(activation, x.in(frame), y.in(frame), count, frame.pool);
      },
      count);
}

}  // namespace

ir::ValueId ActivationOps::absorb(Lowering& plan) const {
  for (const ir::Operation* op : ops) plan.absorb(*op);
  return result();
}

std::optional<Activation> activation_of(const ops::Call& call) {
  if (!call.has("x") || !is_float(call.dtype("x"))) return std::nullopt;
  if (call.op().type == "gelu") return gelu_of(call);
  for (const Entry& entry : kActivations) {
    if (entry.op != call.op().type) continue;
    Activation activation = entry.activation;
    const ops::Definition& definition = call.definition();
    if (definition.find("epsilon") != nullptr) activation.alpha = call.real("epsilon");
    if (definition.find("alpha") != nullptr) activation.alpha = call.real("alpha");
    if (definition.find("beta") != nullptr) activation.beta = call.real("beta");
    return activation;
  }
  return std::nullopt;
}

std::optional<ActivationOps> activation_after(const Lowering& plan, ir::ValueId value) {
  const ir::Operation* consumer = plan.sole_consumer(value);
  return consumer != nullptr ? activation_from(plan, *consumer) : hard_swish_of(plan, value);
}

ir::ValueId absorb_consumer(Lowering& plan, ir::ValueId value) {
  const ir::Operation& consumer = *plan.sole_consumer(value);
  plan.absorb(consumer);
  return consumer.outputs[0];
}

void emit_activation(const ops::Call& call, const Activation& activation, Lowering& plan) {
  emit_activation(call.input("x"), activation, call.output(), plan);
}

void bind_activation(const ops::Call& call, Lowering& plan) {
  const ActivationOps found = activation_from(plan, call.op()).value();
  emit_activation(call.input("x"), found.activation, found.absorb(plan), plan);
}

}  // namespace russet::cpu
