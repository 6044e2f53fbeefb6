#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "cpu/kernels/activation.h"
#include "cpu/kernels/weights.h"

namespace russet::kernels {

/// One direction of a recurrent layer.
struct RecurrentLayer {
  /// The gates of a GRU are reset, candidate and update. Those of an LSTM are input, forget,
  /// output and candidate.
  enum class Cell { plain, gru, gru_reset_after, lstm };

  Cell cell = Cell::plain;
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t inputs = 0;
  int64_t hidden = 0;
  int64_t gates = 1;
  Activation gate_activation;
  Activation candidate_activation;
  /// For an LSTM: the activation applied to the cell state, and the cell state's clip threshold.
  Activation output_activation;
  float clip = 0;

  /// [gates * hidden, inputs] and [gates * hidden, hidden].
  Weights input_weights;
  Weights state_weights;
  /// Each of these may be null.
  const float* input_bias = nullptr;
  const float* state_bias = nullptr;
  const float* peepholes = nullptr;

  bool reads_backwards = false;
  bool writes_backwards = false;
};

/// Rows of `hidden` floats, one for each item of the batch, that lie `stride` apart.
struct RecurrentState {
  /// Updated in place. `memory` is the cell state, which only an LSTM has.
  float* state;
  float* memory;
  /// Receives the state after each step. May be null.
  float* sequence;
  int64_t stride;
};

/// `x` is [steps, batch, inputs], and `scratch` [steps + 2, batch, gates * hidden].
void recur(const RecurrentLayer& layer, const float* x, const RecurrentState& state, float* scratch,
           ThreadPool& pool);

}  // namespace russet::kernels
