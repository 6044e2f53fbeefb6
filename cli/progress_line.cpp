#include "progress_line.h"

#include <fmt/format.h>

#include "interrupt.h"
#include "terminal.h"

namespace russet::cli {
namespace {

constexpr std::chrono::milliseconds kDrawInterval{100};
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(bool quiet) : enabled_(!quiet && is_terminal(stderr)) {}

ProgressCallback ProgressLine::callback() {
  catch_interrupts();
  return [this](const Progress& progress) {
    if (enabled_) show(progress);
    return !interrupted();
  };
}

void ProgressLine::clear() {
  if (visible_) std::fputs(kEraseLine, stderr);
  visible_ = false;
}

void ProgressLine::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.stage != stage_ || progress.done < done_) {
    stage_ = progress.stage;
    stage_start_ = last_step_ = now;
  }
  if (progress.done > done_) last_step_ = now;
  done_ = progress.done;
  if (now < next_draw_) return;
  next_draw_ = now + kDrawInterval;

  std::string line = printable(stage_);
  if (progress.total.value_or(0) > 0) {
    const double share = static_cast<double>(done_) / static_cast<double>(*progress.total);
    line += fmt::format(" {:.0f}%", 100 * share);
    if (share > 0 && share < 1 && last_step_ > stage_start_) {
      const double spent = std::chrono::duration<double>(last_step_ - stage_start_).count();
      line += fmt::format(", {} left", format_seconds(spent / share - spent));
    }
  } else if (done_ > 0) {
    line += fmt::format(" {}", done_);
  }
  std::fputs((kEraseLine + line).c_str(), stderr);
  visible_ = true;
}

}  // namespace russet::cli
