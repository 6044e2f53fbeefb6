#pragma once

#include <vector>

#include "russet/samples.h"

namespace russet::optimize {

/// Passes samples on to calibration, but for some early ones that it holds out to check a target
/// on. It also keeps as many of those that it passes, to choose with. The two sets take turns; for
/// a stateful model, by whole sequences.
class SampleSplitter : public SampleSource {
 public:
  /// Unless `holds_out`, every sample is passed on.
  SampleSplitter(SampleSource& source, bool holds_out) : source_(source), holds_out_(holds_out) {}

  void prepare(const Interface& interface) override;
  std::optional<int64_t> size() const override;
  std::optional<Sample> next() override;

  const std::vector<Sample>& to_choose() const { return to_choose_; }
  const std::vector<Sample>& to_check() const { return to_check_; }

  static constexpr int64_t kSamplesInSet = 16;

 private:
  SampleSource& source_;
  bool holds_out_;
  bool is_stateful_ = false;
  bool is_holding_ = false;
  std::vector<Sample> to_choose_;
  std::vector<Sample> to_check_;
};

}  // namespace russet::optimize
