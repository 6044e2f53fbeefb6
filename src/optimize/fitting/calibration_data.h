#pragma once

#include <algorithm>
#include <memory>

#include "language/model.h"
#include "optimize/fitting/layerwise.h"
#include "russet/samples.h"
#include "russet/text.h"

namespace russet::optimize {

/// Samples or a text, for one model: some to calibrate on, and a few more that are held out.
class CalibrationData {
 public:
  enum class Amount { all, few };

  virtual ~CalibrationData() = default;

  /// The samples or windows to calibrate on.
  virtual int64_t count() const = 0;
  /// Takes them through each function that they reach.
  virtual void feed(const LayerwiseFitter& fitter, Amount amount) const = 0;
  /// How far the output of a changed copy of the model is from the model's, on very little data. It
  /// grows as the square of a small change.
  virtual double distance_of(const language::Parts& changed) = 0;
  /// On what was held out, if anything was.
  virtual std::optional<CompressLoss> measure(const language::Parts& original,
                                              const language::Parts& result,
                                              const TaskOptions& judging) const = 0;
};

// All the arguments of these must outlive the result.

/// `most` is the number to calibrate on, or 0 for the default.
std::unique_ptr<CalibrationData> open_calibration_samples(const language::Parts& model,
                                                          SampleSource& samples, int most,
                                                          const runtime::SessionOptions& session,
                                                          const ProgressCallback& progress);
std::unique_ptr<CalibrationData> open_calibration_text(const language::Parts& model,
                                                       const Text& text,
                                                       const runtime::SessionOptions& session,
                                                       const ProgressCallback& progress);

/// How many of the last of `count` to hold out, if `wanted` are to calibrate and `most` to measure:
/// those that are spare, but no fewer than an eighth.
inline int64_t count_held_out(int64_t count, int64_t wanted, int64_t most) {
  return count < 2 ? 0 : std::min(most, std::max({count - wanted, count / 8, int64_t{1}}));
}

}  // namespace russet::optimize
