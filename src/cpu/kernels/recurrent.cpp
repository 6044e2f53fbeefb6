#include "cpu/kernels/recurrent.h"

#include <algorithm>

#include "cpu/kernels/gemm.h"

namespace russet::kernels {
namespace {

using Cell = RecurrentLayer::Cell;

/// Advances the state by one step, given that step's product of `x` and the input weights.
class Stepper {
 public:
  /// `scratch` is [2, batch, gates * hidden].
  Stepper(const RecurrentLayer& layer, const RecurrentState& state, float* scratch,
          ThreadPool& pool)
      : layer_(layer),
        state_(state),
        pool_(pool),
        hidden_(layer.hidden),
        width_(layer.gates * layer.hidden),
        sums_(scratch),
        reset_states_(scratch + layer.batch * width_) {}

  void step(const float* projected) {
    if (layer_.cell == Cell::gru) {
      multiply_resetting_first(projected);
    } else {
      multiply_gates(state_.state, state_.stride, 0, layer_.gates);
    }
    for (int64_t item = 0; item < layer_.batch; ++item) {
      const float* x = projected + item * width_;
      float* sums = sums_ + item * width_;
      float* h = state_.state + item * state_.stride;
      if (layer_.cell == Cell::lstm) {
        lstm(x, sums, h, state_.memory + item * state_.stride);
      } else if (layer_.cell == Cell::plain) {
        std::copy_n(activate_gate(0, layer_.candidate_activation, x, sums), hidden_, h);
      } else {
        gru(x, sums, h);
      }
    }
  }

 private:
  /// Sets the sums of `count` gates to the product of `rows` and their weights, plus their bias.
  void multiply_gates(const float* rows, int64_t stride, int64_t first, int64_t count) {
    Product product{.rows = layer_.batch,
                    .depth = hidden_,
                    .columns = count * hidden_,
                    .inputs = {.data = rows, .rows = {stride}},
                    .weights = layer_.state_weights,
                    .epilogue = {.bias = layer_.state_bias, .output = {sums_}, .stride = width_}};
    product.epilogue.first_column = first * hidden_;
    product.weights.first = product.weights.position(first * hidden_);
    multiply(
        1, [&](int64_t) { return product; }, pool_);
  }

  /// The candidate's product has to wait for the reset gate.
  void multiply_resetting_first(const float* projected) {
    multiply_gates(state_.state, state_.stride, 0, 1);
    multiply_gates(state_.state, state_.stride, 2, 1);
    for (int64_t item = 0; item < layer_.batch; ++item) {
      const float* reset = activate_gate(0, layer_.gate_activation, projected + item * width_,
                                         sums_ + item * width_);
      const float* h = state_.state + item * state_.stride;
      for (int64_t i = 0; i < hidden_; ++i) reset_states_[item * hidden_ + i] = reset[i] * h[i];
    }
    multiply_gates(reset_states_, hidden_, 1, 1);
  }

  /// Adds the input projection to a gate's sums, and activates them in place. Given the cell state
  /// as `memory`, it also adds the peephole term.
  const float* activate_gate(int64_t gate, const Activation& activation, const float* x,
                             float* sums, const float* memory = nullptr) const {
    const int64_t start = gate * hidden_;
    for (int64_t i = start; i < start + hidden_; ++i) sums[i] += x[i];
    if (memory != nullptr && layer_.peepholes != nullptr) {
      for (int64_t i = 0; i < hidden_; ++i)
        sums[start + i] += layer_.peepholes[start + i] * memory[i];
    }
    activate(activation, sums + start, sums + start, hidden_);
    return sums + start;
  }

  void gru(const float* x, float* sums, float* h) const {
    if (layer_.cell == Cell::gru_reset_after) {
      const float* reset = activate_gate(0, layer_.gate_activation, x, sums);
      for (int64_t i = 0; i < hidden_; ++i) sums[hidden_ + i] *= reset[i];
    }
    const float* candidate = activate_gate(1, layer_.candidate_activation, x, sums);
    const float* update = activate_gate(2, layer_.gate_activation, x, sums);
    for (int64_t i = 0; i < hidden_; ++i) h[i] = (1 - update[i]) * candidate[i] + update[i] * h[i];
  }

  void lstm(const float* x, float* sums, float* h, float* memory) const {
    const float* input = activate_gate(0, layer_.gate_activation, x, sums, memory);
    const float* forget = activate_gate(1, layer_.gate_activation, x, sums, memory);
    const float* candidate = activate_gate(3, layer_.candidate_activation, x, sums);
    const float clip = layer_.clip;
    for (int64_t i = 0; i < hidden_; ++i) {
      memory[i] = std::clamp(forget[i] * memory[i] + input[i] * candidate[i], -clip, clip);
    }
    const float* output = activate_gate(2, layer_.gate_activation, x, sums, memory);
    activate(layer_.output_activation, memory, h, hidden_);
    for (int64_t i = 0; i < hidden_; ++i) h[i] *= output[i];
  }

  const RecurrentLayer& layer_;
  const RecurrentState& state_;
  ThreadPool& pool_;
  int64_t hidden_;
  int64_t width_;
  float* sums_;
  float* reset_states_;
};

}  // namespace

void recur(const RecurrentLayer& layer, const float* x, const RecurrentState& state, float* scratch,
           ThreadPool& pool) {
  // The input projection needs no state, so one large product serves every step.
  const int64_t width = layer.gates * layer.hidden;
  const Product projection{
      .rows = layer.steps * layer.batch,
      .depth = layer.inputs,
      .columns = width,
      .inputs = {.data = x, .rows = {layer.inputs}},
      .weights = layer.input_weights,
      .epilogue = {.bias = layer.input_bias, .output = {scratch}, .stride = width}};
  multiply(
      1, [&](int64_t) { return projection; }, pool);

  Stepper stepper(layer, state, scratch + projection.rows * width, pool);
  for (int64_t step = 0; step < layer.steps; ++step) {
    const int64_t mirrored = layer.steps - 1 - step;
    stepper.step(scratch + (layer.reads_backwards ? mirrored : step) * layer.batch * width);
    if (state.sequence == nullptr) continue;
    float* rows =
        state.sequence + (layer.writes_backwards ? mirrored : step) * layer.batch * state.stride;
    for (int64_t item = 0; item < layer.batch; ++item) {
      std::copy_n(state.state + item * state.stride, layer.hidden, rows + item * state.stride);
    }
  }
}

}  // namespace russet::kernels
