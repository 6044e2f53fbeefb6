#pragma once

#include <functional>
#include <vector>

#include "backend/summary.h"
#include "ir/program.h"

namespace russet::runtime {

/// Chooses the values to observe in a function. It is asked once, when a session is made, for each
/// function that the session can run. No plan fuses these values away.
using Watch = std::function<std::vector<ir::ValueId>(const ir::Function&)>;

/// Sees watched values as a run produces them, on the thread that started the run.
class Observer {
 public:
  virtual ~Observer() = default;

  /// `function` is part of the session's model, and so tells a pipeline's stages apart. `tensor`
  /// is fp32 or int32 and lasts only for this call. Its axes may lie in any order, but there are no
  /// gaps: `data` points to count() elements. A value in a loop is seen on each iteration.
  virtual void observe(const ir::Function& function, ir::ValueId value,
                       const TensorView& tensor) = 0;
  /// Adds to a request what this observer needs in place of a value. False if it needs the
  /// elements.
  virtual bool can_do_with_summary(const ir::Function& /*function*/, ir::ValueId /*value*/,
                                   backend::SummaryRequest& /*request*/) const {
    return false;
  }
  /// A device may call this instead, if the session has SessionOptions::summarize.
  virtual void observe_summary(const ir::Function& /*function*/, ir::ValueId /*value*/,
                               const backend::Summary& /*summary*/) {}
};

}  // namespace russet::runtime
