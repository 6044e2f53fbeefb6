#pragma once

#include <optional>
#include <string>

#include "tasks/class_names.h"
#include "tasks/prediction.h"

namespace russet::tasks {

/// The most that are kept of one image, as by Ultralytics.
inline constexpr int64_t kMostBoxes = 300;

/// How a detector gives its boxes. Unless it says otherwise, a box is a centre and a size.
enum class BoxLayout {
  scored,      ///< [N, classes] of probabilities, beside [N, 4].
  queries,     ///< DETR: [N, classes + 1] of logits, the last for no object, beside [N, 4].
  sigmoids,    ///< The same without that class, where each logit stands alone.
  columns,     ///< YOLO from version 8: [4 + classes + any others, N].
  objectness,  ///< YOLOv5: [N, 5 + classes], whose fifth column multiplies the scores.
  finished,    ///< [N, 6]: two corners, a score and a class.
};

/// How to read a model's outputs as the answers to a task.
struct Meaning {
  Task task = Task::none;
  /// What told the task, such as "by its suppression stage".
  std::string clue;
  /// The output with the scores, the mask, the pixels or the numbers.
  std::string output;
  /// Its shape for the first sample.
  Shape first_shape;
  Classes classes;

  BoxLayout layout = BoxLayout::scored;
  /// For the layouts that give boxes apart.
  std::string boxes;
  bool needs_suppression = false;
  double min_score = 0;

  /// Whether a mask's scores are [height, width, classes].
  bool has_classes_last = false;
  /// Whether one plane holds the numbers of classes.
  bool gives_classes = false;
  /// Whether a box's scores, or one score for two classes, are logits and not probabilities.
  bool gives_logit = false;

  /// "detection of 80 classes in 'confidence', by its suppression stage"
  std::string describe() const;
  Prediction read(const Sample& sample, const Features& outputs) const;
};

/// From the model, and from what one of its functions made of one sample. Nothing if no task is
/// recognised. Throws if the options name one that the outputs cannot be read as.
std::optional<Meaning> recognise(const ir::Model& model, const Interface& interface,
                                 const Sample& sample, const Features& outputs,
                                 const TaskOptions& options);

/// What a detector's outputs hold. The numbers must be finite, and the shapes like the first.
std::vector<Detection> read_boxes(const Meaning& meaning, const std::optional<TensorView>& picture,
                                  const Features& outputs);

/// Without the leading axes of size 1, but with at least `rank` axes.
Shape without_batch(Shape shape, int rank);

}  // namespace russet::tasks
