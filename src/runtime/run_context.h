#pragma once

#include "backend/executable.h"
#include "runtime/observer.h"
#include "runtime/states.h"
#include "russet/progress.h"

namespace russet::runtime {

/// What one run is given besides its inputs. Each may be null.
struct RunContext {
  States* states = nullptr;
  Observer* observer = nullptr;
  const ProgressCallback* progress = nullptr;
  const backend::Profiler* profiler = nullptr;
  /// The session sets this.
  backend::Journal* journal = nullptr;
};

}  // namespace russet::runtime
