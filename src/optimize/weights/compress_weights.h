#pragma once

#include <map>
#include <utility>

#include "optimize/recipe/outcomes.h"
#include "optimize/rounding/hessians.h"
#include "optimize/weights/weight_encoder.h"

namespace russet::optimize {

inline constexpr std::string_view kNoInputsSeen =
    "its inputs were never seen, were all zero or were not finite";
inline constexpr std::string_view kNoWholeVectors =
    "its weight does not multiply whole input vectors";

struct EncodedWeight {
  /// Held so that its address is not reused.
  ir::Constant original;
  EncoderResult result;
  /// Empty if data decided the result.
  std::string_view uncalibrated_because;
};

/// By the identity of the original, and by scheme.
using EncodedWeights = std::map<std::pair<const void*, WeightScheme>, EncodedWeight>;

/// Replaces weights by `constexpr_*` ops: pruned, palettized, quantized or several of these. A
/// weight that the functions given to one compressor share stays shared.
class WeightCompressor {
 public:
  using HessianOf = std::function<std::optional<Hessian>(const ir::Constant& weight)>;

  /// The codes are computed as they are read, so `pool` must outlive the functions' constants.
  /// Those in `encoded` are taken as they are.
  WeightCompressor(const Recipe& recipe, HessianOf hessian_of, EncodedWeights encoded,
                   ThreadPool& pool, const ProgressCallback& progress)
      : recipe_(recipe),
        hessian_of_(std::move(hessian_of)),
        encoder_(pool),
        progress_(progress),
        encoded_(std::move(encoded)) {}

  /// Small weights are compressed only for ops whose input is quantized, so quantize activations
  /// first. The opset may need raising afterwards.
  void compress(ir::Function& function, const Recorder& recorder);

 private:
  const EncodedWeight& encode(const ir::Constant& weight, const WeightScheme& scheme,
                              bool wants_gptq);

  const Recipe& recipe_;
  HessianOf hessian_of_;
  WeightEncoder encoder_;
  const ProgressCallback& progress_;
  EncodedWeights encoded_;
};

}  // namespace russet::optimize
