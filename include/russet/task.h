#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "russet/fields.h"

// What a model's outputs mean. docs/tasks.md says how that is recognised, and defines each figure.

namespace russet {

enum class Task {
  automatic,
  none,
  classification,
  detection,
  segmentation,
  embedding,
  image,
  regression
};
constexpr std::string_view spellings(Task /*any*/) {
  return "auto|none|classification|detection|segmentation|embedding|image|regression";
}
std::string_view to_string(Task task);

struct TaskOptions {
  Task task = Task::automatic;
  /// A file with a class's name on each line, in place of the names that the model holds.
  std::string classes;
  /// The score from which a box counts. By default that is 0.25, 0.5 for DETR, or whatever the
  /// model's own suppression keeps; evaluate() takes every box from 0.001.
  std::optional<double> min_score;

  RUSSET_FIELDS(task, classes, min_score)
};

struct Figure {
  /// Its field in JSON, such as "top1".
  std::string key;
  std::string title;
  double value = 0;
  /// The ends of a 95% interval, where one is estimated.
  std::optional<double> low;
  std::optional<double> high;
  /// All those as people read them.
  std::string text;

  RUSSET_FIELDS(key, title, value, low, high, text)
};

/// A class's own figure, which is a share.
struct ClassFigure {
  std::string name;
  /// Its samples, boxes or pixels, in the reference or the labels.
  int64_t count = 0;
  double value = 0;

  RUSSET_FIELDS(name, count, value)
};

/// A label, a box, or a class of a mask.
struct Found {
  std::string label;
  /// For a mask, the share of its pixels.
  double score = 0;
  /// Left, top, width and height, in the pixels of the image before any resizing.
  std::optional<std::array<double, 4>> box;

  RUSSET_FIELDS(label, score, box)
};

/// What one model made of a sample.
struct Answer {
  /// A small PNG file of the sample, with any mask painted on, or of an output. It may be empty.
  std::string png;
  /// Boxes are in the pixels of that picture.
  std::vector<Found> found;
};

struct WorstSample {
  std::string sample;
  /// How the answers differ, in a few words.
  std::string difference;
  /// Of the pictures.
  int64_t width = 0;
  int64_t height = 0;
  Answer a;
  Answer b;

  RUSSET_FIELDS(sample, difference)
};

/// Model B against the reference A, in the terms of their task.
struct TaskComparison {
  Task task = Task::none;
  /// What was recognised, and by what.
  std::string recognised;
  /// From 0 to 1. Not set if the samples give no evidence.
  std::optional<double> agreement;
  /// A clause that gives the agreement in the task's words, or says why there is no evidence.
  std::string summary;
  std::vector<Figure> figures;
  /// For boxes and masks, the worst class first.
  std::vector<ClassFigure> classes;
  /// Those on which the reference gave something to compare with.
  int64_t samples_judged = 0;
  /// A sentence for each kind of sample that gave no evidence, or on which B gave no answer.
  std::vector<std::string> notes;
  /// A few on which the models differ, the worst first.
  std::vector<WorstSample> worst;

  RUSSET_FIELDS(task, recognised, agreement, summary, figures, classes, samples_judged, notes,
                worst)
};

/// The value of the figure with this key, if there is one.
std::optional<double> find_figure(const std::vector<Figure>& figures, std::string_view key);

}  // namespace russet
