#pragma once

#include <span>

#include "check/checker.h"
#include "runtime/session_options.h"

namespace russet::rules {

struct RepairOptions {
  Confidence min_confidence = Confidence::medium;
  /// May be empty.
  std::span<const Sample> samples;
  /// Its precision is ignored.
  runtime::SessionOptions model;
  ProgressCallback progress;
};

/// Rewrites `model` until no rule can repair anything more. Fills the report's two lists.
FixReport repair(ir::Model& model, const Checker& checker, const RepairOptions& options);

}  // namespace russet::rules
