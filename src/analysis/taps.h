#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/model.h"
#include "runtime/observer.h"
#include "russet/feature.h"

namespace russet::analysis {

/// Inner values that a user wants beside a model's outputs.
class Taps {
 public:
  /// A name is that of a value, or of the op that makes it. Throws for one that no function has.
  /// `model` must outlive the taps.
  Taps(const ir::Model& model, const std::vector<std::string>& names);

  /// For the session, which must not outlive the taps.
  runtime::Watch watch() const;

  /// Keeps the values of one run; of a loop's, the last.
  class Recording : public runtime::Observer {
   public:
    explicit Recording(const Taps& taps) : taps_(taps), values_(taps.constants_) {}

    /// Null if there are no taps, so that a run need not be observed.
    runtime::Observer* observer() { return taps_.names_.empty() ? nullptr : this; }
    void observe(const ir::Function& function, ir::ValueId value,
                 const TensorView& tensor) override;
    /// A value that the run did not reach is an empty array.
    void add_to(Features& outputs);

   private:
    const Taps& taps_;
    Features values_;
  };

 private:
  std::multimap<std::pair<const ir::Function*, ir::ValueId>, std::string> names_;
  Features constants_;
};

}  // namespace russet::analysis
