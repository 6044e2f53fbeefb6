#pragma once

#include "ir/reinterpret.h"
#include "optimize/weights/weight_encoder.h"

namespace russet::optimize {

/// The contents of a CompressedWeight, in any shapes.
struct Parts {
  Tensor data;
  Tensor mask;
  Tensor tables;
  Tensor scales;
  Tensor zero_points;
  /// If it was fitted to an objective: of the layer's output on that, in decibels.
  double snr = 0;
};

/// A weight, and all that decides its parts.
struct Job {
  ir::Constant weight;
  WeightScheme scheme;
  std::optional<Hessian> hessian;
  std::optional<Objective> objective;
  ThreadPool& pool;

  DType real() const { return weight.dtype(); }
  bool is_sparse() const { return scheme.pruning.is_on(); }
  Tensor matrix() const { return to_matrix(weight.tensor(), scheme.axes, pool); }
  bool has_channel_scales() const { return scheme.palette.channel_scales.value_or(false); }
  /// The matrix, with zeros for what is pruned.
  Tensor pruned(const Tensor& all) const;
  Tensor restored(const Tensor& elements) const {
    return from_matrix(elements, weight.shape(), scheme.axes, pool);
  }

  DType data_type() const {
    if (!scheme.palette.is_on()) return scheme.linear ? scheme.linear->codes : real();
    return ir::index_type(scheme.palette.bits);
  }

  /// A shape of the weight's rank, with these sizes for its outputs and inputs.
  Shape grid(int64_t outputs, int64_t inputs) const {
    Shape sizes = Shape::filled(weight.shape().rank(), 1);
    sizes[scheme.axes.output] = outputs;
    sizes[scheme.axes.input] = inputs;
    return sizes;
  }
};

Parts compute_parts(const Job& job);

/// How many elements of a pruned matrix are stored.
int64_t count_kept(const Tensor& pruned);

}  // namespace russet::optimize
