#pragma once

#include <chrono>
#include <string>

#include "russet/progress.h"

namespace russet {

/// Keeps a call cancellable through work that reports no progress of its own, such as a walk over a
/// large graph or one long op. While it lives, beat() on its thread repeats the latest report a few
/// times a second.
class Heartbeat {
 public:
  /// Replaces `callback` by one that lasts as long as this object. Once that has said stop, it
  /// always does.
  explicit Heartbeat(ProgressCallback& callback);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  /// Cheap enough for each op and each task. Throws ErrorCode::cancelled if the callback says stop.
  static void beat();

 private:
  using Clock = std::chrono::steady_clock;

  bool report(const Progress& progress);

  ProgressCallback callback_;
  Heartbeat* outer_;
  std::string stage_ = "loading";
  Progress latest_;
  Clock::time_point next_beat_;
  bool is_reporting_ = false;
  bool is_cancelled_ = false;
};

}  // namespace russet
