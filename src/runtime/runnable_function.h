#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/program.h"
#include "russet/feature.h"

namespace russet::runtime {

/// A function in the form that the executor takes, and what is left for its caller to do.
struct RunnableFunction {
  struct Classifier {
    ir::ValueId probabilities;
    decltype(Scores::labels) labels;
    /// The outputs of the `classify` op, which the function no longer has.
    ir::ValueId label_output;
    ir::ValueId scores_output;
  };

  /// Is the source itself if that needed no change.
  std::shared_ptr<const ir::Function> function;

  std::optional<Classifier> classifier;
};

/// Takes `classify` out of a valid function, and localizes its access to states. Value ids are
/// kept. `source` must outlive the result.
RunnableFunction make_runnable(const ir::Function& source);

}  // namespace russet::runtime
