#pragma once

#include <cstdint>
#include <string>

#include "russet/fields.h"
#include "russet/model.h"
#include "russet/progress.h"
#include "russet/samples.h"
#include "russet/task.h"
#include "russet/text.h"

namespace russet {

struct EvaluateOptions {
  ModelOptions model;
  ProgressCallback progress;

  // The rest is for samples.

  /// A table, an .npy, COCO JSON, or a folder of YOLO files or of PNG masks. If it is empty, the
  /// labels are the names of the samples' folders, or a column of their table.
  std::string labels;
  /// Needed only if its name does not tell that a column holds the labels.
  std::string label_column;
  /// In place of `labels`: a class, or some numbers, for each sample in order.
  std::vector<std::string> label_values;
  TaskOptions judging;
  /// If the samples were cut off after so many, labels in order may go on past them.
  int max_samples = 0;

  RUSSET_FIELDS(model, progress, labels, label_column, label_values, judging, max_samples)
};

struct EvaluateReport {
  /// e to the mean negative log-likelihood of every token but each window's first.
  double perplexity = 0;
  /// The perplexity times the standard error of that mean, as if the tokens were independent.
  double standard_error = 0;
  /// How many were scored.
  int64_t tokens = 0;
  int64_t windows = 0;
  /// The tokens in a full window.
  int64_t window = 0;
  /// The perplexity of a model that knows nothing.
  int64_t vocabulary = 0;
  double seconds = 0;

  RUSSET_FIELDS(perplexity, standard_error, tokens, windows, window, vocabulary, seconds)
};

struct Confusion {
  std::string label;
  /// Empty if the model gave no answer.
  std::string predicted;
  int64_t count = 0;

  RUSSET_FIELDS(label, predicted, count)
};

struct Unmatched {
  int64_t count = 0;
  /// The first 20.
  std::vector<std::string> names;

  RUSSET_FIELDS(count, names)
};

struct TaskReport {
  Task task = Task::none;
  /// What was recognised, and by what.
  std::string recognised;
  /// Those that were scored.
  int64_t samples = 0;
  /// "top1" and "top5"; "map" and "map50"; "miou" and "pixel_accuracy"; or "rmse", "mae" and "r2".
  std::vector<Figure> figures;
  /// The recall, average precision or IoU of each class, the worst first.
  std::vector<ClassFigure> classes;
  /// The cells of a classifier's confusion table that are not zero.
  std::vector<Confusion> confusion;
  Unmatched samples_without_label;
  /// Those whose output is empty, constant or not finite. They are scored as wrong.
  Unmatched samples_without_answer;
  Unmatched labels_without_sample;
  Unmatched labels_without_class;
  /// A sentence for each of those four that has any, and for what was assumed.
  std::vector<std::string> warnings;
  double seconds = 0;

  RUSSET_FIELDS(task, recognised, samples, figures, classes, confusion, samples_without_label,
                samples_without_answer, labels_without_sample, labels_without_class, warnings,
                seconds)
};

/// Scores a model's answers against labels. `samples` is read once.
TaskReport evaluate(const std::string& model, SampleSource& samples,
                    const EvaluateOptions& options = {});

/// Measures how well a language model predicts a text. generate.h says what `model` may be.
EvaluateReport evaluate(const std::string& model, const Text& text,
                        const EvaluateOptions& options = {});

/// What `russet evaluate --json` prints.
std::string to_json(const EvaluateReport& report);
std::string to_json(const TaskReport& report);

}  // namespace russet
