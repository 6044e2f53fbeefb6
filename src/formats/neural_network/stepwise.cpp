#include "formats/neural_network/stepwise.h"

#include "formats/neural_network/layer.h"

namespace russet::formats::nn {
namespace {

/// What the specification clips a gate's sum to, before its activation.
constexpr float kGateLimit = 50;

class Stepper {
 public:
  Stepper(Graph& graph, const Cell& cell) : graph_(graph), cell_(cell) {}

  /// The next states, given this step's product of the input and its weights.
  Blobs step(const Blob& projected, const Blobs& states) const {
    const Blob& h = states[0];
    const Blob sums = sums_of(projected, h);
    if (cell_.kind == Cell::Kind::plain) return {gate(0, sums)};
    if (cell_.kind == Cell::Kind::gru) {
      const Blob reset = gate(0, part(sums, 0));
      const Blob update = gate(0, part(sums, 2));
      const Blob output = gate(1, part(sums_of(projected, times(reset, h)), 1));
      return {plus(times(complement(update), output), times(update, h))};
    }
    const Blob input = gate(0, peeping(sums, 0, states[1]));
    const Blob forget =
        cell_.couples_gates ? complement(input) : gate(0, peeping(sums, 1, states[1]));
    const Blob memory = clipped(
        plus(times(forget, states[1]), times(input, gate(1, part(sums, 3)))), cell_.memory_limit);
    return {times(gate(0, peeping(sums, 2, memory)), activated(2, memory)), memory};
  }

 private:
  Blob plus(const Blob& x, const Blob& y) const { return graph_.op("add", {{"x", x}, {"y", y}}); }
  Blob times(const Blob& x, const Blob& y) const { return graph_.op("mul", {{"x", x}, {"y", y}}); }
  Blob complement(const Blob& x) const { return graph_.op("sub", {{"x", 1.0F}, {"y", x}}); }
  Blob clipped(const Blob& x, float limit) const {
    return graph_.op("clip", {{"x", x}, {"alpha", -limit}, {"beta", limit}});
  }

  Blob sums_of(const Blob& projected, const Blob& state) const {
    return plus(projected, graph_.op("linear", {{"x", state}, {"weight", cell_.state_weights}}));
  }

  /// One gate's share of the last axis.
  Blob part(const Blob& x, int64_t index) const {
    Integers begin(x.rank(), 0);
    Integers size(x.rank(), -1);
    begin.back() = index * cell_.hidden;
    size.back() = cell_.hidden;
    return graph_.op("slice_by_size", {{"x", x}, {"begin", begin}, {"size", size}});
  }

  Blob peeping(const Blob& sums, int64_t index, const Blob& memory) const {
    const Blob own = part(sums, index);
    return cell_.peepholes ? plus(own, times(part(*cell_.peepholes, index), memory)) : own;
  }

  Blob activated(size_t index, const Blob& x) const {
    const char* name = gate_activation_name(cell_.activations[index]);
    if (name == nullptr) {
      return lower_layer(layer_kind::kActivation,
                         {graph_, Message(cell_.activations[index]), {x}, 1, nullptr})[0];
    }
    if (std::string_view(name) == "linear") return x;
    if (std::string_view(name) != "hard_sigmoid") return graph_.op(name, {{"x", x}});
    return graph_.op("sigmoid_hard", {{"x", x}, {"alpha", 0.2F}, {"beta", 0.5F}});
  }

  Blob gate(size_t activation, const Blob& sum) const {
    return activated(activation, clipped(sum, kGateLimit));
  }

  Graph& graph_;
  const Cell& cell_;
};

Blob reversed(Graph& graph, const Blob& x, bool really) {
  return really ? graph.op("reverse", {{"x", x}, {"axes", Integers{0}}}) : x;
}

}  // namespace

const char* gate_activation_name(std::string_view encoded) {
  using enum field::activation_params::Field;
  using enum field::activation_linear::Field;
  Message activation(encoded);
  const int kind = activation.highest_number();
  // coremltools' builder leaves alpha and beta unset for their usual values.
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
  return nullptr;
}

Blobs run_stepwise(Graph& graph, const Cell& cell, const Blob& x, const Blobs& states) {
  const Blob projected = graph.op("linear", {{"x", reversed(graph, x, cell.reads_backwards)},
                                             {"weight", cell.input_weights},
                                             {"bias", cell.bias}});
  const Blob steps = graph.vector_of(Sizes(x, 0, 1));

  // The loop's variables: the step, the states, and the outputs so far.
  Blobs initial = {graph.integers({0})};
  initial.insert(initial.end(), states.begin(), states.end());
  if (cell.gives_sequence) initial.push_back(graph.fill(Sizes(x, 0, 2).append({cell.hidden}), 0));
  const auto variables = [&](std::vector<ir::ValueId>& ids) {
    Blobs fresh;
    for (const Blob& each : initial) {
      fresh.push_back(graph.value(graph.function()[each.id].type.dtype, each.shape));
      ids.push_back(fresh.back().id);
    }
    return fresh;
  };

  ir::Operation loop{.type = "while_loop",
                     .inputs = {{"loop_vars", Operand("", initial).values}},
                     .blocks = {{}, {}}};
  graph.build_in(loop.blocks[0], [&] {
    const Blob more = graph.op("less", {{"x", variables(loop.blocks[0].inputs)[0]}, {"y", steps}});
    loop.blocks[0].outputs = {graph.with_rank(more, 0).id};
  });
  graph.build_in(loop.blocks[1], [&] {
    const Blobs now = variables(loop.blocks[1].inputs);
    const Blob row = graph.op("gather", {{"x", projected}, {"indices", now[0]}, {"axis", 0}});
    Blobs next = Stepper(graph, cell).step(graph.with_rank(row, 2), {now.begin() + 1, now.end()});
    if (cell.gives_sequence) {
      next.push_back(graph.op("scatter", {{"data", now.back()},
                                          {"indices", now[0]},
                                          {"updates", graph.with_rank(next[0], 3)},
                                          {"axis", 0},
                                          {"mode", "update"}}));
    }
    next.insert(next.begin(), graph.op("add", {{"x", now[0]}, {"y", 1}}));
    loop.blocks[1].outputs = Operand("", next).values;
  });
  Blobs results = variables(loop.outputs);
  loop.name = graph.function()[loop.outputs[0]].name;
  graph.builder().append(std::move(loop));

  results[0] = cell.gives_sequence ? reversed(graph, results.back(), cell.writes_backwards)
                                   : graph.with_rank(results[1], 3);
  results.resize(1 + states.size());
  return results;
}

}  // namespace russet::formats::nn
