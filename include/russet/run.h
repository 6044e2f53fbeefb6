#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"

namespace russet {

struct RunOptions {
  ModelOptions model;
  /// If not empty, an .npz file that takes the outputs by name, stacked if there are several
  /// samples. It appears whole or not at all.
  std::string output;
  /// Replaces an existing output.
  bool force = false;
  /// If set, sees the outputs of each sample in turn.
  std::function<void(const Sample& sample, const Features& outputs)> on_result;
  ProgressCallback progress;

  RUSSET_FIELDS(model, output, force, on_result, progress)
};

struct RunReport {
  int64_t samples = 0;
  double seconds = 0;
  /// A sentence for the user, if a sure rule says that a device would not load the model.
  std::optional<std::string> warning;

  RUSSET_FIELDS(samples, seconds, warning)
};

/// Runs a model on each sample. A stateful model's state is carried from one to the next.
RunReport run(const std::string& model, SampleSource& samples, const RunOptions& options = {});

}  // namespace russet
