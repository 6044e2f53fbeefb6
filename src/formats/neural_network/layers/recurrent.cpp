#include <algorithm>

#include "base/fail.h"
#include "formats/neural_network/layer.h"
#include "formats/neural_network/stepwise.h"
#include "formats/neural_network/weights.h"

namespace russet::formats::nn {
namespace {

using enum LayerKind::Axes;

/// The `count` activations in a repeated field.
std::vector<std::string_view> activations_of(Layer& layer, int field, size_t count) {
  std::vector<std::string_view> all = layer.params.repeated(field);
  require(all.size() == count, "it has {} activations, but needs {}", all.size(), count);
  return all;
}

/// MIL's ops clip no sum, which makes no difference only to an activation that has levelled off.
bool fits_mil(const Cell& cell) {
  constexpr size_t kOfMemory = 2;
  for (size_t i = 0; i < cell.activations.size(); ++i) {
    const char* found = gate_activation_name(cell.activations[i]);
    const std::string_view name = found != nullptr ? found : "";
    if (name.empty() || (i != kOfMemory && (name == "relu" || name == "linear"))) return false;
    if (i == 0 && cell.couples_gates && !name.ends_with("sigmoid")) return false;
  }
  return true;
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

  bool is_reversed() { return layer_.flag(field::simple_recurrent::kReverseInput); }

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
  Cell cell{
      .hidden = r.hidden,
      .input_weights = r.constant(r.stacked(layer.params, {kWeightMatrix}, r.inputs), "weight_ih"),
      .state_weights =
          r.constant(r.stacked(layer.params, {kRecursionMatrix}, r.hidden), "weight_hh"),
      .activations = activations_of(layer, kActivation, 1),
      .reads_backwards = r.is_reversed(),
      .gives_sequence = layer.flag(kSequenceOutput)};
  if (layer.flag(kHasBiasVector))
    cell.bias = r.constant(r.stacked(layer.params, {kBiasVector}), "bias");
  if (!fits_mil(cell)) return r.results(run_stepwise(layer.graph, cell, r.x, {r.state(1)}));
  return r.results(layer.graph.op("rnn",
                                  {{"x", r.x},
                                   {"initial_h", r.state(1)},
                                   {"weight_ih", cell.input_weights},
                                   {"weight_hh", cell.state_weights},
                                   {"bias", cell.bias},
                                   {"direction", cell.reads_backwards ? "reverse" : "forward"},
                                   {"output_sequence", cell.gives_sequence},
                                   {"activation", gate_activation_name(cell.activations[0])}},
                                  2));
}

Results gru(Layer& layer) {
  using enum field::gru::Field;
  Recurrence r(layer);
  const auto gates = [&](std::initializer_list<int> fields, int64_t columns,
                         std::string_view role) {
    return r.constant(r.stacked(layer.params, fields, columns), role);
  };
  Cell cell{.kind = Cell::Kind::gru,
            .hidden = r.hidden,
            .input_weights =
                gates({kResetGateWeightMatrix, kOutputGateWeightMatrix, kUpdateGateWeightMatrix},
                      r.inputs, "weight_ih"),
            .state_weights = gates(
                {kResetGateRecursionMatrix, kOutputGateRecursionMatrix, kUpdateGateRecursionMatrix},
                r.hidden, "weight_hh"),
            .activations = activations_of(layer, kActivations, 2),
            .reads_backwards = r.is_reversed(),
            .gives_sequence = layer.flag(kSequenceOutput)};
  if (layer.flag(kHasBiasVectors)) {
    cell.bias =
        gates({kResetGateBiasVector, kOutputGateBiasVector, kUpdateGateBiasVector}, 0, "bias");
  }
  if (!fits_mil(cell)) return r.results(run_stepwise(layer.graph, cell, r.x, {r.state(1)}));
  return r.results(
      layer.graph.op("gru",
                     {{"x", r.x},
                      {"initial_h", r.state(1)},
                      {"weight_ih", cell.input_weights},
                      {"weight_hh", cell.state_weights},
                      {"bias", cell.bias},
                      {"direction", cell.reads_backwards ? "reverse" : "forward"},
                      {"output_sequence", cell.gives_sequence},
                      {"recurrent_activation", gate_activation_name(cell.activations[0])},
                      {"activation", gate_activation_name(cell.activations[1])}},
                     2));
}

Cell lstm_cell(Recurrence& r, Message& settings, Message weights,
               std::vector<std::string_view> activations) {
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
  // Core ML calls the cell's gate the block input.
  const auto gates = [&](int input, int forget, int output, int cell, int64_t columns) {
    return r.stacked(weights, {input, coupled ? input : forget, output, cell}, columns);
  };
  const float limit = settings.fp32(kCellClipThreshold);
  Cell cell{
      .kind = Cell::Kind::lstm,
      .hidden = r.hidden,
      .input_weights = finish(gates(kInputGateWeightMatrix, kForgetGateWeightMatrix,
                                    kOutputGateWeightMatrix, kBlockInputWeightMatrix, r.inputs),
                              "weight_ih"),
      .state_weights =
          finish(gates(kInputGateRecursionMatrix, kForgetGateRecursionMatrix,
                       kOutputGateRecursionMatrix, kBlockInputRecursionMatrix, r.hidden),
                 "weight_hh"),
      .activations = std::move(activations),
      .couples_gates = coupled,
      .memory_limit = limit != 0 ? limit : 50.0F,
      .gives_sequence = settings.integer(kSequenceOutput) != 0};
  const bool has_bias = settings.integer(kHasBiasVectors) != 0;
  cell.bias = finish(has_bias ? gates(kInputGateBiasVector, kForgetGateBiasVector,
                                      kOutputGateBiasVector, kBlockInputBiasVector, 0)
                              : Tensor(DType::fp32, {4 * r.hidden}),
                     "bias", settings.integer(kForgetBias) != 0 ? 1 : 0);
  if (settings.integer(kHasPeepholeVectors) != 0) {
    const int forget = coupled ? kInputGatePeepholeVector : kForgetGatePeepholeVector;
    cell.peepholes =
        finish(r.stacked(weights, {kInputGatePeepholeVector, forget, kOutputGatePeepholeVector}),
               "peephole");
  }
  return cell;
}

/// With a second cell, the states of both directions lie side by side.
Blobs lstm_op(Graph& graph, const Blob& x, const Blobs& states, const Cell& forward,
              const Cell* back) {
  const auto of_back = [&](auto member) {
    return back != nullptr ? std::optional<Blob>(back->*member) : std::nullopt;
  };
  const char* one_way = forward.reads_backwards ? "reverse" : "forward";
  return graph.op("lstm",
                  {{"x", x},
                   {"initial_h", states[0]},
                   {"initial_c", states[1]},
                   {"weight_ih", forward.input_weights},
                   {"weight_hh", forward.state_weights},
                   {"bias", forward.bias},
                   {"peephole", forward.peepholes},
                   {"weight_ih_back", of_back(&Cell::input_weights)},
                   {"weight_hh_back", of_back(&Cell::state_weights)},
                   {"bias_back", of_back(&Cell::bias)},
                   {"peephole_back", of_back(&Cell::peepholes)},
                   {"direction", back != nullptr ? "bidirectional" : one_way},
                   {"output_sequence", forward.gives_sequence},
                   {"recurrent_activation", gate_activation_name(forward.activations[0])},
                   {"cell_activation", gate_activation_name(forward.activations[1])},
                   {"activation", gate_activation_name(forward.activations[2])},
                   {"clip", forward.memory_limit}},
                  3);
}

/// A layer with two sets of weights is bidirectional, and has separate state inputs and outputs for
/// each direction.
Results lstm(Layer& layer) {
  using enum field::uni_directional_lstm::Field;
  Graph& graph = layer.graph;
  Recurrence r(layer);
  Message settings = layer.params.message(kParams);
  const std::vector<std::string_view> sets = layer.params.repeated(kWeightParams);
  require(sets.size() == 1 || sets.size() == 2, "it has {} sets of weights", sets.size());
  Cell forward = lstm_cell(r, settings, Message(sets[0]), activations_of(layer, kActivations, 3));
  if (sets.size() == 1) {
    forward.reads_backwards = r.is_reversed();
    const Blobs states = {r.state(1), r.state(2)};
    return r.results(fits_mil(forward) ? lstm_op(graph, r.x, states, forward, nullptr)
                                       : run_stepwise(graph, forward, r.x, states));
  }

  Cell back =
      lstm_cell(r, settings, Message(sets[1]),
                activations_of(layer, field::bi_directional_lstm::kActivationsBackwardLSTM, 3));
  back.reads_backwards = back.writes_backwards = true;
  const auto side_by_side = [&](const Blob& a, const Blob& b) {
    return graph.op("concat", {{"values", Blobs{a, b}}, {"axis", a.rank() - 1}});
  };
  const auto name_of = [](std::string_view encoded) {
    return std::string_view(gate_activation_name(encoded));
  };
  if (!fits_mil(forward) || !fits_mil(back) ||
      !std::ranges::equal(forward.activations, back.activations, {}, name_of, name_of)) {
    const Blobs a = run_stepwise(graph, forward, r.x, {r.state(1), r.state(2)});
    const Blobs b = run_stepwise(graph, back, r.x, {r.state(3), r.state(4)});
    return r.results({side_by_side(a[0], b[0]), a[1], a[2], b[1], b[2]});
  }
  const auto both = [&](size_t input) {
    const Blobs sides = {r.state(input), r.state(input + 2)};
    return side_by_side(sides[0], sides[1]);
  };
  const Blobs plain = lstm_op(graph, r.x, {both(1), both(2)}, forward, &back);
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
