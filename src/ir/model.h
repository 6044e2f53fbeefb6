#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/mapped_file.h"
#include "ir/program.h"
#include "russet/description.h"

namespace russet::ir {

struct Model;

/// Models that run in turn, joined by the names of their features.
struct Pipeline {
  enum class Kind { plain, classifier, regressor };
  Kind kind = Kind::plain;
  std::vector<Model> stages;
  /// May be empty.
  std::vector<std::string> names;
  Opaque opaque;
};

/// The stage that ends a detector's pipeline, by dropping boxes that overlap better ones.
struct NonMaximumSuppression {
  bool per_class = false;
  double iou_threshold = 0;
  double confidence_threshold = 0;
  std::string confidence_input;
  std::string coordinates_input;
  /// Optional inputs that override the thresholds.
  std::string iou_threshold_input;
  std::string confidence_threshold_input;
  std::string confidence_output;
  std::string coordinates_output;
  /// The whole stage as it was read. Passes change only the names above.
  Opaque encoded;
  /// May be empty.
  std::vector<std::string> class_labels;

  static constexpr std::string NonMaximumSuppression::*kFeatureNames[] = {
      &NonMaximumSuppression::confidence_input,
      &NonMaximumSuppression::coordinates_input,
      &NonMaximumSuppression::iou_threshold_input,
      &NonMaximumSuppression::confidence_threshold_input,
      &NonMaximumSuppression::confidence_output,
      &NonMaximumSuppression::coordinates_output};
  /// Below this specification version, its arrays hold doubles.
  static constexpr int kVersionForFp32 = 5;
};

/// A kind of model that Russet can describe and carry along, but not run.
struct ForeignModel {
  /// In words, such as "linear regressor".
  std::string kind;
  Opaque encoded;
  /// Why this one cannot run, if others of its kind can.
  std::string obstacle;
};

/// What a model says about training on a device. Only the first field is written back.
struct Training {
  bool is_updatable = false;
  /// The rest is read for a NeuralNetwork that is updatable.
  int64_t inputs = 0;
  int64_t losses = 0;
  int64_t updatable_layers = 0;
  bool has_optimizer = false;
  bool has_epochs = false;
};

struct Model {
  /// The file that it came from, for messages.
  std::string path;
  int specification_version = static_cast<int>(Opset::ios15);
  Description description;
  std::variant<Program, Pipeline, NonMaximumSuppression, ForeignModel> body;
  /// The description as it was read, with the fields that `description` has no place for.
  Opaque encoded_description;
  /// Lists the other items of the package at `path`, which a rewrite copies from there.
  Opaque attachments;
  Opaque opaque;
  /// The kind of model that the file holds, in words, if it was lowered to a program as it was
  /// read. `specification_version` and `description` are then still those of the file.
  std::string lowered_from;
  /// Those that its constants point into. Only a whole model has them, not a pipeline's stage.
  MappedFiles files;
  Training training;
};

/// The function behind one of a model's interfaces. Throws if the program lacks it.
const Function& function_of(const Program& program, const Interface& interface);

/// Throws the sentence that names the kind. `action` is a verb, such as "run".
[[noreturn]] void refuse(const ForeignModel& model, std::string_view action);

}  // namespace russet::ir
