#include "optimize/search/sample_splitter.h"

#include <algorithm>

#include "analysis/calibration.h"

namespace russet::optimize {
namespace {

constexpr int64_t kFirstHeld = 4;
constexpr int64_t kStride = 3;

}  // namespace

void SampleSplitter::prepare(const Interface& interface) {
  is_stateful_ = !interface.states.empty();
  if (is_stateful_ && holding_ == Holding::for_a_while) holding_ = Holding::none;
  source_.prepare(interface);
}

std::optional<int64_t> SampleSplitter::size() const {
  if (released_) return std::ssize(to_check_);
  const std::optional<int64_t> all = source_.size();
  if (!all || holding_ == Holding::none) return all;
  if (is_stateful_) return std::nullopt;
  const int64_t held =
      holding_ == Holding::half ? *all / 2 : (*all - kFirstHeld + kStride - 1) / kStride;
  return *all - std::clamp<int64_t>(held, 0, kSamplesInSet);
}

bool SampleSplitter::holds_next() const {
  if (holding_ == Holding::none || std::ssize(to_check_) == kSamplesInSet) return false;
  if (holding_ == Holding::half) return !is_holding_ && !to_choose_.empty();
  return read_ >= kFirstHeld && (read_ - kFirstHeld) % kStride == 0;
}

void SampleSplitter::fill() {
  while (std::ssize(to_choose_) < kSamplesInSet && next()) continue;
}

std::optional<Sample> SampleSplitter::next() {
  if (released_) {
    return *released_ < to_check_.size() ? std::optional(to_check_[(*released_)++]) : std::nullopt;
  }
  while (std::optional<Sample> sample = source_.next()) {
    if (!is_stateful_ || sample->starts_sequence) is_holding_ = holds_next();
    ++read_;
    std::vector<Sample>& set = is_holding_ ? to_check_ : to_choose_;
    if (std::ssize(set) < kSamplesInSet) set.push_back(analysis::owning_copy(*sample));
    if (!is_holding_) return sample;
  }
  return std::nullopt;
}

}  // namespace russet::optimize
