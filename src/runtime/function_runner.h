#pragma once

#include <vector>

#include "backend/journal.h"
#include "runtime/executor.h"

namespace russet::runtime {

/// A copy of a value in as little memory as holds it: fp16 if it has been rounded to that.
Tensor keep_value(const TensorView& value, DType declared, const SessionOptions& options);

/// Runs a function that is no model, such as a block cut out of one, from tensors to tensors. It
/// has states of its own, and serves one thread.
class FunctionRunner {
 public:
  /// `function` must be valid, and have no `classify`.
  FunctionRunner(ir::Function function, const SessionOptions& options);

  void clear_states() { states_.fill_with_zeros(); }
  /// `input` is asked for each input that is no state, by its position among them all.
  std::vector<Tensor> run(FunctionRef<const Tensor&(size_t)> input);

 private:
  const ir::Function function_;
  const SessionOptions options_;
  const Executor executor_;
  Workspace workspace_;
  backend::Journal journal_;
  States states_;
};

}  // namespace russet::runtime
