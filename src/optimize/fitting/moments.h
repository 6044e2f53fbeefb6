#pragma once

#include <optional>
#include <vector>

#include "backend/backend.h"
#include "optimize/fitting/layer_inputs.h"
#include "optimize/rounding/error_feedback.h"

namespace russet::optimize {

/// Some vectors as the float model has them, and as the compressed layers before give them.
struct VectorPairs {
  Vectors exact;
  Vectors compressed;
};

/// Sums over a layer's input vectors. With x as the float model has them and z as the compressed
/// one does: z z^T, which is the Hessian; (x - z) z^T; and the same for the errors of a residual.
/// They take 8 d^2 bytes for vectors of the size d, however many there are.
class Moments {
 public:
  /// `size` is that of a vector, with all its groups. `residual_size` is 0 if there is none.
  Moments(int64_t size, int64_t groups, int64_t residual_size, backend::Backend& backend);

  /// Says that only this weight, of [outputs, inputs, taps], takes the vectors. If it has few
  /// outputs, errors are then summed as they come out of it, which is less work. Call this first.
  void serve_only(const Tensor& matrix);

  int64_t residual_size() const { return residual_size_; }

  /// For a model of which nothing is compressed.
  void add(const Vectors& inputs) { add(inputs, nullptr, nullptr); }
  /// `residual` may be null.
  void add(const VectorPairs& inputs, const VectorPairs* residual) {
    add(inputs.compressed, &inputs.exact, residual);
  }

  /// For a weight of [outputs, inputs, taps]. One that is also looked up, as tied embeddings are,
  /// has to stay near its own values. Nothing if the inputs were never seen, were all zero or were
  /// not finite.
  std::optional<Objective> objective_for(const Tensor& matrix, bool is_looked_up);

 private:
  void add(const Vectors& inputs, const Vectors* exact, const VectorPairs* residual);
  void flush();
  void add_on_host();
  void add_output_errors();
  void collect();
  Tensor drift_of(const Tensor& matrix);

  int64_t size_;
  int64_t groups_;
  int64_t residual_size_;
  ThreadPool& pool_;
  int64_t count_ = 0;
  /// [groups, depth, depth], in the upper triangles.
  Tensor hessians_;
  /// Both or neither are set. They take the place of `hessians_` and `cross_` until those are read.
  std::unique_ptr<backend::OuterSum> hessian_on_device_;
  std::unique_ptr<backend::OuterSum> cross_on_device_;
  /// fp32, if errors are summed as they come out of it.
  std::optional<Tensor> only_weight_;
  /// [size + residual_size, depth], or else in the shape of the only weight. Empty if nothing is
  /// compressed.
  std::vector<float> cross_;
  /// Vectors that wait to be summed, as columns: the inputs, and the errors of inputs and outputs.
  std::vector<float> inputs_;
  std::vector<float> errors_;
  int64_t waiting_ = 0;
};

}  // namespace russet::optimize
