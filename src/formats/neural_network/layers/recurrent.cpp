#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

const char* activation_name(Message activation) {
  using enum field::activation_params::Field;
  using enum field::activation_linear::Field;
  const int kind = activation.highest_number();
  // MIL's gate activations take no alpha and beta, so these must be unset or have their usual
  // values.
  const auto has_usual = [&](float alpha, float beta) {
    Message scales = activation.message(kind);
    return scales.highest_number() == 0 ||
           (scales.fp32(kAlpha) == alpha && scales.fp32(kBeta) == beta);
  };
  if (kind == kReLU) return "relu";
  if (kind == kTanh) return "tanh";
  if (kind == kSigmoid) return "sigmoid";
  if (kind == kLinear && has_usual(1, 0)) return "linear";
  if (kind == kScaledTanh && has_usual(1, 1)) return "tanh";
  if (kind == kSigmoidHard && has_usual(0.2F, 0.5F)) return "hard_sigmoid";
  fail(ErrorCode::unsupported, "an ML Program has no such activation for its gates");
}

/// The names of the `count` activations in a repeated field.
std::vector<const char*> activations_of(Layer& layer, int field, size_t count) {
  std::vector<const char*> names;
  for (const std::string_view encoded : layer.params.repeated(field)) {
    names.push_back(activation_name(Message(encoded)));
  }
  require(names.size() == count, "it has {} activations, but needs {}", names.size(), count);
  return names;
}

/// Maps between a layer's [steps, batch, size, 1, 1] and the plain shapes of MIL's ops.
class Recurrence {
 public:
  explicit Recurrence(Layer& layer)
      : inputs(layer.params.integer(field::simple_recurrent::kInputVectorSize)),
        hidden(layer.params.integer(field::simple_recurrent::kOutputVectorSize)),
        layer_(layer),
        graph_(layer.graph) {
    require(inputs > 0 && hidden > 0, "it has {} inputs and {} outputs", inputs, hidden);
    x = graph_.reshape(layer.input(), Sizes(layer.input(), 0, 2).append({inputs}));
  }

  /// The state that an input holds, or zeros if the layer has no such input.
  Blob state(size_t input) {
    if (input >= layer_.inputs.size()) return graph_.fill(Sizes(x, 1, 2).append({hidden}), 0);
    return graph_.reshape(layer_.input(input), Shape{-1, hidden});
  }

  /// The weights of several gates, one after the other. A bias has no columns.
  Tensor stacked(Message& weights, std::initializer_list<int> fields, int64_t columns = 0) const {
    Shape shape = columns > 0 ? Shape{hidden, columns} : Shape{hidden};
    std::vector<float> all;
    for (const int field : fields) {
      const Tensor gate = Weights(weights.message(field), shape).decoded();
      all.insert(all.end(), gate.values<float>().begin(), gate.values<float>().end());
    }
    shape[0] *= std::ssize(fields);
    return Tensor::of<float>(shape, all);
  }

  Blob constant(const Tensor& weights, std::string_view role) {
    return graph_.constant(ir::Constant(weights), role);
  }

  Blobs results(Blobs plain) {
    for (Blob& y : plain) {
      y = graph_.op("expand_dims",
                    {{"x", y}, {"axes", y.rank() == 2 ? Integers{0, 3, 4} : Integers{3, 4}}});
    }
    return plain;
  }

  const char* direction() {
    return layer_.flag(field::simple_recurrent::kReverseInput) ? "reverse" : "forward";
  }

  int64_t inputs;
  int64_t hidden;
  Blob x;

 private:
  Layer& layer_;
  Graph& graph_;
};

Results simple_recurrent(Layer& layer) {
  using enum field::simple_recurrent::Field;
  Recurrence r(layer);
  std::optional<Blob> bias;
  if (layer.flag(kHasBiasVector)) bias = r.constant(r.stacked(layer.params, {kBiasVector}), "bias");
  return r.results(layer.graph.op(
      "rnn",
      {{"x", r.x},
       {"initial_h", r.state(1)},
       {"weight_ih", r.constant(r.stacked(layer.params, {kWeightMatrix}, r.inputs), "weight_ih")},
       {"weight_hh",
        r.constant(r.stacked(layer.params, {kRecursionMatrix}, r.hidden), "weight_hh")},
       {"bias", bias},
       {"direction", r.direction()},
       {"output_sequence", layer.flag(kSequenceOutput)},
       {"activation", activations_of(layer, kActivation, 1)[0]}},
      2));
}

Results gru(Layer& layer) {
  using enum field::gru::Field;
  Recurrence r(layer);
  // MIL orders the gates as reset, output, update.
  const auto gates = [&](std::initializer_list<int> fields, int64_t columns,
                         std::string_view role) {
    return r.constant(r.stacked(layer.params, fields, columns), role);
  };
  const std::vector<const char*> activations = activations_of(layer, kActivations, 2);
  return r.results(layer.graph.op(
      "gru",
      {{"x", r.x},
       {"initial_h", r.state(1)},
       {"weight_ih",
        gates({kResetGateWeightMatrix, kOutputGateWeightMatrix, kUpdateGateWeightMatrix}, r.inputs,
              "weight_ih")},
       {"weight_hh",
        gates({kResetGateRecursionMatrix, kOutputGateRecursionMatrix, kUpdateGateRecursionMatrix},
              r.hidden, "weight_hh")},
       {"bias",
        layer.flag(kHasBiasVectors)
            ? std::optional(gates(
                  {kResetGateBiasVector, kOutputGateBiasVector, kUpdateGateBiasVector}, 0, "bias"))
            : std::nullopt},
       {"direction", r.direction()},
       {"output_sequence", layer.flag(kSequenceOutput)},
       {"recurrent_activation", activations[0]},
       {"activation", activations[1]}},
      2));
}

struct LstmWeights {
  std::optional<Blob> input;
  std::optional<Blob> state;
  std::optional<Blob> bias;
  std::optional<Blob> peepholes;
};

LstmWeights lstm_weights(Recurrence& r, Message& settings, Message weights) {
  using enum field::lstm_params::Field;
  using enum field::lstm_weight_params::Field;
  const bool coupled = settings.integer(kCoupledInputAndForgetGate) != 0;
  // With sigmoids, a forget gate of 1 - input is the input gate with its weights negated.
  const auto finish = [&](Tensor gates, std::string_view role, float forget_offset = 0) {
    const int64_t size = gates.count() / gates.shape()[0] * r.hidden;
    for (float& weight : gates.mutable_values<float>().subspan(size, size)) {
      weight = coupled ? -weight : weight + forget_offset;
    }
    return r.constant(gates, role);
  };
  // In MIL's order. Core ML calls the cell's gate the block input.
  const auto gates = [&](int input, int forget, int output, int cell, int64_t columns) {
    return r.stacked(weights, {input, coupled ? input : forget, output, cell}, columns);
  };
  LstmWeights result{finish(gates(kInputGateWeightMatrix, kForgetGateWeightMatrix,
                                  kOutputGateWeightMatrix, kBlockInputWeightMatrix, r.inputs),
                            "weight_ih"),
                     finish(gates(kInputGateRecursionMatrix, kForgetGateRecursionMatrix,
                                  kOutputGateRecursionMatrix, kBlockInputRecursionMatrix, r.hidden),
                            "weight_hh")};
  const bool has_bias = settings.integer(kHasBiasVectors) != 0;
  result.bias = finish(has_bias ? gates(kInputGateBiasVector, kForgetGateBiasVector,
                                        kOutputGateBiasVector, kBlockInputBiasVector, 0)
                                : Tensor(DType::fp32, {4 * r.hidden}),
                       "bias", settings.integer(kForgetBias) != 0 ? 1 : 0);
  if (settings.integer(kHasPeepholeVectors) != 0) {
    const int forget = coupled ? kInputGatePeepholeVector : kForgetGatePeepholeVector;
    result.peepholes =
        finish(r.stacked(weights, {kInputGatePeepholeVector, forget, kOutputGatePeepholeVector}),
               "peephole");
  }
  return result;
}

/// A layer with two sets of weights is bidirectional, and has separate state inputs and outputs for
/// each direction.
Results lstm(Layer& layer) {
  using enum field::uni_directional_lstm::Field;
  using enum field::lstm_params::Field;
  Graph& graph = layer.graph;
  Recurrence r(layer);
  Message settings = layer.params.message(kParams);
  const std::vector<std::string_view> sets = layer.params.repeated(kWeightParams);
  require(sets.size() == 1 || sets.size() == 2, "it has {} sets of weights", sets.size());
  const bool bidirectional = sets.size() == 2;
  const std::vector<const char*> activations = activations_of(layer, kActivations, 3);
  if (bidirectional) {
    const auto backward =
        activations_of(layer, field::bi_directional_lstm::kActivationsBackwardLSTM, 3);
    if (!std::equal(backward.begin(), backward.end(), activations.begin(),
                    std::equal_to<std::string_view>())) {
      fail(ErrorCode::unsupported, "an ML Program needs the same activations in both directions");
    }
  }
  if (settings.integer(kCoupledInputAndForgetGate) != 0 &&
      !std::string_view(activations[0]).ends_with("sigmoid")) {
    fail(ErrorCode::unsupported, "an ML Program can couple only gates that are sigmoids");
  }
  const LstmWeights forward = lstm_weights(r, settings, Message(sets[0]));
  const LstmWeights back =
      bidirectional ? lstm_weights(r, settings, Message(sets[1])) : LstmWeights();
  const auto state = [&](size_t input) {
    if (!bidirectional) return r.state(input);
    return graph.op("concat", {{"values", Blobs{r.state(input), r.state(input + 2)}}, {"axis", 1}});
  };
  const float clip = settings.fp32(kCellClipThreshold);
  const Blobs plain = graph.op("lstm",
                               {{"x", r.x},
                                {"initial_h", state(1)},
                                {"initial_c", state(2)},
                                {"weight_ih", forward.input},
                                {"weight_hh", forward.state},
                                {"bias", forward.bias},
                                {"peephole", forward.peepholes},
                                {"weight_ih_back", back.input},
                                {"weight_hh_back", back.state},
                                {"bias_back", back.bias},
                                {"peephole_back", back.peepholes},
                                {"direction", bidirectional ? "bidirectional" : r.direction()},
                                {"output_sequence", settings.integer(kSequenceOutput) != 0},
                                {"recurrent_activation", activations[0]},
                                {"cell_activation", activations[1]},
                                {"activation", activations[2]},
                                {"clip", clip != 0 ? clip : 50.0F}},
                               3);
  if (!bidirectional) return r.results(plain);
  const Blobs h = graph.op("split", {{"x", plain[1]}, {"num_splits", 2}, {"axis", 1}}, 2);
  const Blobs c = graph.op("split", {{"x", plain[2]}, {"num_splits", 2}, {"axis", 1}}, 2);
  return r.results({plain[0], h[0], c[0], h[1], c[1]});
}

constexpr LayerKind kRecurrentLayers[] = {
    {layer_kind::kSimpleRecurrent, exact, simple_recurrent},
    {layer_kind::kGru, exact, gru},
    {layer_kind::kUniDirectionalLSTM, exact, lstm},
    {layer_kind::kBiDirectionalLSTM, exact, lstm},
};

}  // namespace

std::span<const LayerKind> recurrent_layers() { return kRecurrentLayers; }

}  // namespace russet::formats::nn
