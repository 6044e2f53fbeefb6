#pragma once

#include "base/report_progress.h"
#include "runtime/run_context.h"

namespace russet::tasks {

/// Reports the steps of some work, and repeats the latest between ops so that it can be cancelled.
class SteadyProgress {
 public:
  /// `callback` and `stage` must outlive this.
  SteadyProgress(const ProgressCallback& callback, std::string_view stage,
                 std::optional<int64_t> total)
      : callback_(callback), progress_{stage, 0, total} {}
  SteadyProgress(const SteadyProgress&) = delete;
  SteadyProgress& operator=(const SteadyProgress&) = delete;

  void report(int64_t done) {
    progress_.done = done;
    report_progress(callback_, progress_);
  }

  runtime::RunContext context(runtime::Observer* observer = nullptr) const {
    return {.observer = observer, .progress = &between_ops_};
  }

 private:
  const ProgressCallback& callback_;
  Progress progress_;
  const ProgressCallback between_ops_ = [this](const Progress&) {
    return !callback_ || callback_(progress_);
  };
};

}  // namespace russet::tasks
