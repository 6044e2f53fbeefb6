#pragma once

#include <vector>

#include "russet/samples.h"

namespace russet::optimize {

/// Passes samples on to calibration, but for some early ones that it holds out to check a result
/// on. It also keeps the first of those that it passes, to choose with.
class SampleSplitter : public SampleSource {
 public:
  enum class Holding {
    none,
    half,         ///< The two sets take turns; for a stateful model, by whole sequences.
    for_a_while,  ///< Up to a third, until pass_held_out(). None for a stateful model.
  };

  SampleSplitter(SampleSource& source, Holding holding) : source_(source), holding_(holding) {}

  void prepare(const Interface& interface) override;
  std::optional<int64_t> size() const override;
  std::optional<Sample> next() override;

  /// Reads on until there are enough to choose with.
  void fill();
  /// From now on, the samples are those that were held out.
  void pass_held_out() { released_ = 0; }

  const std::vector<Sample>& to_choose() const { return to_choose_; }
  const std::vector<Sample>& to_check() const { return to_check_; }

  static constexpr int64_t kSamplesInSet = 16;

 private:
  bool holds_next() const;

  SampleSource& source_;
  Holding holding_;
  int64_t read_ = 0;
  std::optional<size_t> released_;
  bool is_stateful_ = false;
  bool is_holding_ = false;
  std::vector<Sample> to_choose_;
  std::vector<Sample> to_check_;
};

}  // namespace russet::optimize
