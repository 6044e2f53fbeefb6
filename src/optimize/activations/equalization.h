#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/statistics.h"
#include "base/thread_pool.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

/// What equalize() changed in a model.
struct Rescaled {
  struct Weight {
    ir::Constant scaled;
    ir::Constant original;
    /// What each channel of its input is now divided by. Empty if only its outputs were scaled.
    std::vector<float> input_divisors;
  };

  /// The values whose channels were scaled, by the label of their function.
  std::map<std::string, std::set<ir::ValueId>> values;
  /// By the identity of the scaled constant.
  std::map<const void*, Weight> weights;
  /// By the label of their function: scaled results, and the outputs of the ops that restore them.
  std::map<std::string, std::map<ir::ValueId, ir::ValueId>> restored;
  int64_t added_muls = 0;
};

/// Evens out the channels of layers' inputs and makes up for it in their weights, wherever that
/// promises less noise. This is cross-layer equalization between layers, and SmoothQuant after a
/// norm or other float op. The model computes what it did, but for rounding, and `statistics` is
/// kept in step. Weights that are shared are not touched.
Rescaled equalize(ir::Model& model, analysis::Statistics& statistics, const Recipe& recipe,
                  ThreadPool& pool, const ProgressCallback& progress, Outcomes& outcomes);

/// Gives the values new names, so that no comparison takes them for the originals. Settings go by
/// the old names, so this comes last.
void rename_rescaled(ir::Model& model, const Rescaled& rescaled);

}  // namespace russet::optimize
