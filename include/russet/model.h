#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "russet/batch.h"
#include "russet/custom.h"
#include "russet/description.h"
#include "russet/feature.h"
#include "russet/fields.h"
#include "russet/progress.h"

namespace russet {

/// Kernels compute in fp32. This says when the result of an op that is typed fp16 is rounded.
enum class Precision {
  typed,   ///< When it is written to memory, so a fused chain of ops rounds once.
  strict,  ///< After every op. Only this promises to show an overflow.
  fp32,    ///< Never.
};
constexpr std::string_view spellings(Precision /*any*/) { return "typed|strict|fp32"; }

struct ModelOptions {
  /// 0 uses every core that the process may.
  int threads = 0;
  /// Which function of a multifunction model; empty for its default.
  std::string function;
  Precision precision = Precision::typed;
  /// Seeds the random ops that have no seed of their own.
  uint64_t seed = 0;
  /// Lets Model, run() and bench() keep prepared weights in the cache, where that pays.
  bool cache = true;
  /// Inner tensors that Model and run() return beside the outputs, as fp32 or int32, by their names
  /// or their ops'. No fused op hides them, which may change how other values are rounded.
  std::vector<std::string> tap;
  /// Runs a pipeline from this stage on, counting from 1. Its inputs are then what those stages
  /// read.
  int from_stage = 0;
  /// For the layers and stages whose code is not in the model: by their class names, or by the kind
  /// that inspect() gives, such as "vision feature print".
  CustomFunctions custom;
  /// "cpu", "gpu" for the best one, or "gpu:N" as devices() numbers them.
  std::string device = "cpu";

  RUSSET_FIELDS(threads, function, precision, seed, cache, tap, from_stage, custom, device)
};

/// What a stateful model remembers between runs. It serves one run at a time, and a run that fails
/// leaves it as it was.
class State {
 public:
  /// A copy of the named state, as fp32.
  Tensor read(std::string_view name) const;
  void write(std::string_view name, const TensorView& value);
  /// An independent state with the same contents, for going back or branching.
  State copy() const;
  /// Sets every element to zero, as in a new state.
  void clear();

  State(State&&) noexcept;
  State& operator=(State&&) noexcept;
  ~State();

 private:
  friend class Model;
  struct Impl;
  explicit State(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

struct InputBuffer {
  std::string_view name;
  TensorView view;
};

struct OutputBuffer {
  std::string_view name;
  MutableTensorView view;
};

/// A model that is ready to run. Several threads may use one at once.
class Model {
 public:
  /// `progress` hears of a slow load, such as that of a zipped model.
  explicit Model(const std::string& path, const ModelOptions& options = {},
                 const ProgressCallback& progress = {});

  /// The interface of the function that was chosen.
  const Interface& interface() const;
  const Metadata& metadata() const;

  State make_state() const;

  /// Arrays may have any numeric type, and are converted to the declared one. Outputs come as from
  /// Core ML: fp16 as fp32, and a scalar in the shape [1]. `progress` is called between ops.
  Features predict(const Features& inputs, State* state = nullptr,
                   const ProgressCallback& progress = {}) const;

  /// What predict() gives for each row. Trees, linear models and feature stages take many rows at
  /// once, on all threads. An error names the first row that fails.
  Batch predict_batch(const Batch& inputs, const ProgressCallback& progress = {}) const;

  /// Runs a model on arrays, into the caller's buffers. Outputs that are not listed are dropped.
  /// Once the input shapes have been seen, this allocates nothing.
  void predict(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
               State* state = nullptr) const;

  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace russet
