#pragma once

#include <span>
#include <string>

#include "ir/model.h"
#include "runtime/session_options.h"
#include "russet/samples.h"

namespace russet::rules {

struct Agreement {
  int64_t samples = 0;
  /// Why a sample was skipped, if one was.
  std::string skipped_because;
};

/// Throws if `repaired` differs from `original` where the original's result was valid, or makes a
/// bad value on a sample on which the original made none. Samples that the original cannot run are
/// skipped.
Agreement require_agreement(const ir::Model& original, const ir::Model& repaired,
                            std::span<const Sample> samples, const runtime::SessionOptions& options,
                            const ProgressCallback& progress);

}  // namespace russet::rules
