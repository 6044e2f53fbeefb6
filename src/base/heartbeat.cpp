#include "base/heartbeat.h"

#include <memory>
#include <utility>

#include "russet/error.h"

namespace russet {
namespace {

constexpr std::chrono::milliseconds kInterval{100};

thread_local Heartbeat* current = nullptr;

}  // namespace

Heartbeat::Heartbeat(ProgressCallback& callback)
    : callback_(std::move(callback)), outer_(current), next_beat_(Clock::now() + kInterval) {
  current = callback_ ? this : nullptr;
  callback = nullptr;
  if (callback_) callback = [this](const Progress& progress) { return report(progress); };
}

Heartbeat::~Heartbeat() { current = outer_; }

void Heartbeat::beat() {
  Heartbeat* const self = current;
  if (self == nullptr || self->is_reporting_) return;
  const Clock::time_point now = Clock::now();
  if (now < self->next_beat_) return;
  self->next_beat_ = now + kInterval;
  if (!self->report({self->stage_, self->latest_.done, self->latest_.total}))
    throw Error(ErrorCode::cancelled, "cancelled");
}

bool Heartbeat::report(const Progress& progress) {
  if (progress.stage != stage_) stage_ = progress.stage;
  latest_ = progress;
  // The callback may itself call Russet, which must not call it back.
  is_reporting_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> reset(&is_reporting_,
                                                     [](bool* flag) { *flag = false; });
  is_cancelled_ = is_cancelled_ || !callback_(progress);
  return !is_cancelled_;
}

}  // namespace russet
