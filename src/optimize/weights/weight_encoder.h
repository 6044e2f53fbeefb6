#pragma once

#include <optional>
#include <string>

#include "ir/constant.h"
#include "optimize/rounding/error_feedback.h"
#include "optimize/weights/linear_weights.h"
#include "optimize/weights/weight_matrix.h"
#include "russet/compress.h"

namespace russet::optimize {

/// All that decides what becomes of a weight. With a palette, `linear` quantizes its tables.
struct WeightScheme {
  WeightAxes axes;
  Pruning pruning;
  Palettization palette;
  std::optional<LinearScheme> linear;

  auto operator<=>(const WeightScheme&) const = default;
};

/// A compressed weight, in the types and shapes that the ops of iOS18 take.
struct CompressedWeight {
  WeightScheme scheme;
  /// Indices, integers or floats: one for each element, or for each that `mask` marks.
  ir::Constant data;
  std::optional<ir::Constant> mask;
  std::optional<ir::Constant> tables;
  /// Of the channels if the scheme says so; else of `tables` if there are any; else of `data`.
  std::optional<ir::Constant> scales;
  std::optional<ir::Constant> zero_points;
  /// In words, for the report.
  std::string description;
  /// If it was fitted to an objective: of the layer's output on that, in decibels.
  std::optional<double> snr;

  /// At most; zero points are not always stored.
  int64_t bytes() const;
};

/// Either a weight, or why there is none.
struct EncoderResult {
  std::optional<CompressedWeight> weight;
  std::string skipped_because;
};

/// Compresses weights. Their parts are computed when they are read, and only those of the last
/// weight are kept.
class WeightEncoder {
 public:
  /// `pool` must outlive the results.
  explicit WeightEncoder(ThreadPool& pool);

  /// `weight` must have elements. With a `hessian`, linear quantization rounds as GPTQ does.
  /// With an `objective`, every step is fitted to it, and at once.
  EncoderResult encode(const ir::Constant& weight, WeightScheme scheme,
                       const std::optional<Hessian>& hessian = {},
                       const std::optional<Objective>& objective = {}) const;

 private:
  class LastWeight;

  ThreadPool& pool_;
  std::shared_ptr<LastWeight> last_;
};

}  // namespace russet::optimize
