#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/program.h"
#include "russet/feature.h"

namespace russet::runtime {

/// A function that only maps tensors to tensors, and what is left for its caller to do. States come
/// in as inputs and go out as outputs, so a run that fails has changed none.
struct PureFunction {
  struct StateValues {
    ir::ValueId before;
    ir::ValueId after;
  };
  struct Classifier {
    ir::ValueId probabilities;
    decltype(Scores::labels) labels;
    /// The outputs of the `classify` op, which the function no longer has.
    ir::ValueId label_output;
    ir::ValueId scores_output;
  };

  /// Is the source itself if that had nothing to take out.
  std::shared_ptr<const ir::Function> function;
  std::vector<StateValues> states;
  std::optional<Classifier> classifier;
};

/// Takes `read_state`, `write_state` and `classify` out of a valid function. Value ids are kept.
/// `source` must outlive the result.
PureFunction purify(const ir::Function& source);

}  // namespace russet::runtime
