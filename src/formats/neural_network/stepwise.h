#pragma once

#include "formats/neural_network/graph.h"

namespace russet::formats::nn {

/// One direction of a recurrent layer, spelled out for the cases that MIL's own ops cannot express.
/// Gates are in MIL's order: reset, output and update, or input, forget, output and cell.
struct Cell {
  enum class Kind { plain, gru, lstm };

  Kind kind = Kind::plain;
  int64_t hidden = 0;
  Blob input_weights;
  Blob state_weights;
  std::optional<Blob> bias;
  std::optional<Blob> peepholes;
  /// Each an encoded ActivationParams.
  std::vector<std::string_view> activations;
  bool couples_gates = false;
  float memory_limit = 0;
  bool reads_backwards = false;
  bool writes_backwards = false;
  bool gives_sequence = false;
};

/// Runs the cell over `x`, which is [steps, batch, inputs], in a loop. `states` are the hidden
/// state and, for an LSTM, its memory. Returns the output and then the last states, as MIL's ops
/// do.
Blobs run_stepwise(Graph& graph, const Cell& cell, const Blob& x, const Blobs& states);

/// MIL's name for the activation of a gate, or null if it has none.
const char* gate_activation_name(std::string_view encoded);

}  // namespace russet::formats::nn
