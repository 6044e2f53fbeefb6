#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "base/window.h"
#include "ops/weight_sites.h"
#include "optimize/rounding/panel.h"

namespace russet::optimize {

/// How a layer takes from its input the vectors that its weight multiplies. Layers that do so alike
/// share a Hessian.
struct Reading {
  ir::ValueId input = 0;
  /// That of the channels. It may count from the end.
  int axis = -1;
  int64_t groups = 1;
  /// Set for a convolution that does not take each position once and alone.
  const ir::Operation* convolution = nullptr;
  /// What the layer's output is added to. The layer can then make up for errors in that too.
  std::optional<ir::ValueId> residual;
  /// The residual's axis of channels, unless the output is rearranged on its way there.
  std::optional<int> residual_axis;

  auto operator<=>(const Reading&) const = default;
};

/// Nothing unless the whole weight multiplies whole vectors or windows of one input.
std::optional<Reading> reading_of(const ir::Function& function, const ir::UseDef& uses,
                                  const ops::WeightSite& site);

/// The vectors in one tensor. Each has a tap after a tap of a channel after a channel.
class Vectors {
 public:
  Vectors(const Tensor& tensor, int axis, ThreadPool& pool);
  Vectors(const Tensor& tensor, const ir::Function& function, const Reading& reading,
          ThreadPool& pool);

  int64_t count() const { return count_; }
  int64_t size() const { return channels_.shape[0] * volume(window_, &WindowAxis::kernel); }
  /// Writes some as the columns of `to`.
  void copy(int64_t first, int64_t count, Panel to) const;

 private:
  /// Where in a channel one tap of each vector lies; -1 for padding.
  void locate(int64_t tap, int64_t first, std::span<int64_t> positions) const;

  /// Copies the elements, so that each channel is a row of floats.
  void make_rows();

  Tensor tensor_;
  /// The tensor as [channels, positions].
  TensorView channels_;
  Window window_;
  bool slides_ = false;
  int64_t count_;
  ThreadPool& pool_;
};

}  // namespace russet::optimize
