#pragma once

#include <map>
#include <string>

#include "backend/executable.h"
#include "runtime/observer.h"
#include "russet/progress.h"

namespace russet::runtime {

/// The contents of each state, by name, in its backend::state_dtype().
using States = std::map<std::string, Tensor, std::less<>>;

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
