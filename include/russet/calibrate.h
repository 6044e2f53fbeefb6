#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "russet/fields.h"
#include "russet/quantize.h"

namespace russet {

struct CalibrateOptions {
  /// These three decide which tensors are watched. They are as in QuantizeOptions.
  SettingsByOp activation_settings;
  std::string config;
  bool all_products = false;
  /// 0 uses every core that the process may.
  int threads = 0;
  /// The function of a multifunction model to calibrate; empty for all that the samples fit.
  std::string function;
  /// Replaces an existing output.
  bool force = false;
  ProgressCallback progress;
  /// As in ModelOptions.
  std::string device = "cpu";

  RUSSET_FIELDS(activation_settings, config, all_products, threads, function, force, progress,
                device)
};

struct CalibrateReport {
  int64_t samples = 0;
  int64_t tensors = 0;
  int64_t bytes = 0;
  double seconds = 0;

  RUSSET_FIELDS(samples, tensors, bytes, seconds)
};

/// Runs `model` once on each sample, and saves what every method of quantize() needs to know in
/// `output`, which appears whole or not at all.
CalibrateReport calibrate(const std::string& model, SampleSource& samples,
                          const std::string& output, const CalibrateOptions& options = {});

/// Writes the file that calibrate() would have, had it seen the samples of all `inputs`.
CalibrateReport merge_statistics(const std::vector<std::string>& inputs, const std::string& output,
                                 bool force = false);

}  // namespace russet
