#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "russet/samples.h"

namespace russet::analysis {

/// Passes samples on, and notices what makes them unfit to calibrate or to measure with.
///
/// A sample is wild if a float input peaks far above that of all the others, and few are like it.
class SampleScreen : public SampleSource {
 public:
  enum class Wild { keep, leave_out };

  /// A stateful model keeps its wild samples, since the later ones follow from them.
  SampleScreen(SampleSource& source, Wild wild) : source_(source), wild_(wild) {}

  /// Only the first call does anything. It reads a few samples ahead.
  void prepare(const Interface& interface) override;
  std::optional<int64_t> size() const override { return source_.size(); }
  std::string path() const override { return source_.path(); }
  std::optional<Sample> next() override;

  /// Those that were read ahead and are not wild. Call it before next().
  std::vector<Sample> first() const;

  // These speak of the samples so far.

  /// A sentence for each wild sample, up to a few.
  std::vector<std::string> warnings() const;
  /// Why no measurement on them can be trusted; empty if one can.
  std::string shortcoming() const;
  bool are_all_alike() const { return passed_ > 1 && unlike_.size() == 1; }

 private:
  /// The largest finite magnitude in each float input.
  using Peaks = std::map<std::string, float>;
  struct Suspect {
    std::string name;
    Peaks peaks;
    /// Set while it may yet be passed on.
    std::optional<Sample> sample;
  };

  void estimate_usual_peaks();
  /// Null if there is none.
  const Peaks::value_type* wild_input(const Peaks& peaks) const;
  void accept(const Peaks& peaks);
  /// False if the sample is held back.
  bool screen(const Sample& sample);
  void note_variety(const Sample& sample);

  SampleSource& source_;
  Wild wild_;
  bool is_prepared_ = false;
  bool is_exhausted_ = false;
  std::deque<Sample> ahead_;
  std::deque<Sample> cleared_;

  Peaks usual_;
  std::vector<Suspect> suspects_;
  int64_t read_ = 0;
  int64_t passed_ = 0;
  /// A few samples of which no two are alike.
  std::vector<Sample> unlike_;
  bool are_constant_ = true;
};

}  // namespace russet::analysis
