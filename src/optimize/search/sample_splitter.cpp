#include "optimize/search/sample_splitter.h"

#include <algorithm>

#include "analysis/calibration.h"

namespace russet::optimize {

void SampleSplitter::prepare(const Interface& interface) {
  is_stateful_ = !interface.states.empty();
  source_.prepare(interface);
}

std::optional<int64_t> SampleSplitter::size() const {
  const std::optional<int64_t> all = source_.size();
  if (!all || !holds_out_) return all;
  return is_stateful_ ? std::nullopt : std::optional(*all - std::min(*all / 2, kSamplesInSet));
}

std::optional<Sample> SampleSplitter::next() {
  while (std::optional<Sample> sample = source_.next()) {
    if (!is_stateful_ || sample->starts_sequence) {
      is_holding_ = holds_out_ && !is_holding_ && !to_choose_.empty() &&
                    std::ssize(to_check_) < kSamplesInSet;
    }
    std::vector<Sample>& set = is_holding_ ? to_check_ : to_choose_;
    if (std::ssize(set) < kSamplesInSet) set.push_back(analysis::owning_copy(*sample));
    if (!is_holding_) return sample;
  }
  return std::nullopt;
}

}  // namespace russet::optimize
