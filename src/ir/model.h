#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/mapped_file.h"
#include "ir/program.h"
#include "russet/description.h"

namespace russet::ir {

struct ClassicParameters;
struct Model;

/// Models that run in turn, joined by the names of their features.
struct Pipeline {
  enum class Kind { plain, classifier, regressor };
  Kind kind = Kind::plain;
  std::vector<Model> stages;
  /// May be empty.
  std::vector<std::string> names;
  Opaque opaque;
  /// Those before the first, which messages still count.
  size_t dropped_stages = 0;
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

/// A model that no pass edits, and that is written back as it was read.
struct SealedModel {
  /// In words, such as "linear regressor".
  std::string kind;
  Opaque encoded;
};

/// Trees, a linear model or a feature stage: see ir/classic.h.
struct ClassicModel : SealedModel {
  std::shared_ptr<const ClassicParameters> parameters;
};

/// Stands for a model in another file.
struct LinkedModel : SealedModel {
  std::shared_ptr<const Model> target;
};

/// A model that Russet can describe and carry along, but not run by itself.
struct ForeignModel : SealedModel {
  /// Why this one cannot run, if others of its kind can.
  std::string obstacle;
  /// Whether that is a fault for which Core ML refuses it too.
  bool is_malformed = false;
  /// If set, runs in its place.
  std::shared_ptr<const CustomCode> stand_in;
};

/// How a NeuralNetwork takes inputs of other ranks than its program does.
struct OtherRanks {
  /// Whether an array may have a batch and a sequence before its own axes.
  bool takes_sequences = false;
  /// Lowers it again. With `as_sequences`, every array is [sequence, batch, channels, height,
  /// width].
  std::function<Program(const Interface& interface, bool as_sequences)> lower;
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
  std::variant<Program, Pipeline, NonMaximumSuppression, ForeignModel, ClassicModel, LinkedModel>
      body;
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
  /// Set only while `body` is as it was lowered.
  std::optional<OtherRanks> other_ranks;
};

/// Whether its enumerated shapes differ in rank.
bool has_several_ranks(const FeatureDescription& input);

/// Null unless its body is one.
const SealedModel* as_sealed(const Model& model);

/// The function behind one of a model's interfaces. Throws if the program lacks it.
const Function& function_of(const Program& program, const Interface& interface);

/// Throws the sentence that names the kind. `action` is a verb, such as "run".
[[noreturn]] void refuse(const ForeignModel& model, std::string_view action);

}  // namespace russet::ir
