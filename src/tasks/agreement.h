#pragma once

#include <memory>
#include <string>

#include "tasks/meaning.h"

namespace russet::tasks {

/// Adds up how far one model's answers to a task are another's.
class Agreement {
 public:
  /// For one sample. `amount` is 0 if there is nothing to show, and otherwise ranks the samples.
  struct Harm {
    double amount = 0;
    std::string words;
  };

  virtual ~Agreement() = default;

  /// The reference `a` has no flaw. If `b` has one, it is all wrong.
  virtual Harm add(const Prediction& a, const Prediction& b) = 0;
  /// Sets `agreement`, `summary`, `figures` and `classes`.
  virtual void finish(TaskComparison& result) const = 0;
};

/// `classes` must outlive the result.
std::unique_ptr<Agreement> make_agreement(Task task, const Classes& classes);

std::unique_ptr<Agreement> make_embedding_agreement();
std::unique_ptr<Agreement> make_image_agreement();

}  // namespace russet::tasks
