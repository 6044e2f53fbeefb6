#pragma once

#include <unordered_map>
#include <vector>

#include "optimize/fitting/fitted_weights.h"

namespace russet::optimize {

using Activations = std::unordered_map<ir::ValueId, Tensor>;

/// One run of a function, stopped part of the way through: the values that are alive there, in the
/// float model and in the compressed one.
struct PausedRun {
  /// States are cleared before this run.
  bool starts_sequence = false;
  Activations exact;
  Activations compressed;
};

/// Fits weights layer after layer. All runs go through a block before any enters the next, so only
/// one block's weights and Hessians are in memory, and the activations between two blocks.
class LayerwiseFitter {
 public:
  enum class Inputs {
    /// A layer sees what the compressed layers before give it, and aims at the float model's
    /// output.
    compressed,
    /// A layer is fitted as if no other were compressed. PausedRun::compressed is not used.
    exact,
  };

  /// The arguments must outlive the fitter.
  LayerwiseFitter(FittedWeights& weights, Inputs inputs, const runtime::SessionOptions& session,
                  const ProgressCallback& progress)
      : weights_(weights), inputs_(inputs), session_(session), progress_(progress) {}

  bool propagates() const { return inputs_ == Inputs::compressed; }
  bool is_done() const { return weights_.is_complete(); }
  const runtime::SessionOptions& session() const { return session_; }

  /// The runs start with the function's inputs. With `needs_outputs` they end with its outputs,
  /// unless no weight is left to fit.
  void fit(const ir::Function& function, std::vector<PausedRun>& runs, bool needs_outputs) const;

 private:
  class Pass;

  FittedWeights& weights_;
  Inputs inputs_;
  const runtime::SessionOptions& session_;
  const ProgressCallback& progress_;
};

}  // namespace russet::optimize
