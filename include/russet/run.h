#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"
#include "russet/task.h"

namespace russet {

struct SampleResult {
  /// Its name, such as its file's path.
  std::string sample;
  Features outputs;
  /// The five best labels, the boxes, or a mask's classes, if one of those tasks is recognised.
  std::vector<Found> found;
};

struct RunOptions {
  ModelOptions model;
  /// If not empty, an .npz file that takes the outputs by name, stacked if there are several
  /// samples, or a .csv file with a row for each sample or box. It appears whole or not at all.
  std::string output;
  /// Replaces an existing output.
  bool force = false;
  /// If set, sees the outputs of each sample in turn.
  std::function<void(const Sample& sample, const Features& outputs)> on_result;
  ProgressCallback progress;
  /// If not empty, a folder for output images, masks and samples with their boxes, as PNG files.
  std::string output_dir;
  /// Adds the samples' names to an .npz, as "sample/names".
  bool names = false;
  TaskOptions judging;
  /// Like `on_result`, with what the outputs mean.
  std::function<void(const SampleResult&)> on_sample;

  RUSSET_FIELDS(model, output, force, on_result, progress, output_dir, names, judging, on_sample)
};

struct RunReport {
  int64_t samples = 0;
  double seconds = 0;
  /// A sentence for the user, if a sure rule says that a device would not load the model.
  std::optional<std::string> warning;
  /// The task that was recognised, and by what.
  std::optional<std::string> recognised;

  RUSSET_FIELDS(samples, seconds, warning, recognised)
};

/// Runs a model on each sample. A stateful model's state is carried from one to the next.
RunReport run(const std::string& model, SampleSource& samples, const RunOptions& options = {});

}  // namespace russet
