#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "analysis/sample_runner.h"
#include "analysis/statistics.h"

namespace russet::analysis {

struct CalibrationOptions {
  runtime::SessionOptions model;
  runtime::Watch watch;
  Detail detail;
  /// If set, it sees the watched values too.
  runtime::Observer* observer = nullptr;
  /// How many samples to read at most.
  int64_t limit = std::numeric_limits<int64_t>::max();
  ProgressCallback progress;
};

struct Calibration {
  Statistics statistics;
  int64_t samples = 0;
};

/// Runs the model once on each sample, and watches. Throws if there are no samples.
Calibration calibrate(const ir::Model& model, SampleSource& samples,
                      const CalibrationOptions& options);

/// A source may lend its arrays and then fill them anew, so a sample that is kept needs copies.
Sample owning_copy(Sample sample);

}  // namespace russet::analysis
