#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "data/labels/labels.h"
#include "data/result_file.h"
#include "data/text_file.h"
#include "ir/stages.h"
#include "ir/use_def.h"
#include "ops/traits.h"
#include "tasks/meaning.h"

namespace russet::tasks {
namespace {

/// The defaults of Ultralytics and of transformers.
constexpr double kUsualMinScore = 0.25;
constexpr double kMinScoreOfQueries = 0.5;
/// More rows than this are a grid of anchors, of which many see each object.
constexpr int64_t kMostQueries = 1000;
/// A smaller array is too unlike a photograph to guess anything from.
constexpr int64_t kLeastPhotoSide = 28;
/// Embeddings come in multiples of this, and sets of classes seldom do.
constexpr int64_t kEmbeddingStep = 128;

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = data::lower_case(name);
  return std::ranges::any_of(words, [&](auto word) { return lower.find(word) != lower.npos; });
}

struct Output {
  std::string name;
  const Feature* feature;
  Tensor tensor;

  bool is_vector() const {
    const Shape& shape = tensor.shape();
    return !std::holds_alternative<Image>(*feature) && tensor.count() > 0 &&
           (tensor.count() == 1 || std::ranges::max(shape) == tensor.count());
  }
  /// The sum of the values' powers.
  double sum(int power) const {
    const Tensor wide = tensor.as(DType::fp64);
    const std::span<const double> values = wide.values<double>();
    return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                 [&](double x) { return std::pow(std::abs(x), power); });
  }
};

/// Each `as_` function finds the outputs for one task. Its `clue` is empty unless something says
/// that this is the task.
class Recogniser {
 public:
  Recogniser(const ir::Model& model, const Interface& interface, const Sample& sample,
             const Features& outputs, const TaskOptions& options)
      : model_(model),
        interface_(interface),
        options_(options),
        picture_(picture_in(sample)),
        names_(options.classes.empty() ? class_names_of(model, outputs)
                                       : data::read_class_names(options.classes)) {
    for (const FeatureDescription& each : interface.outputs) {
      const Feature& feature = outputs.at(each.name);
      // A regressor names its prediction as a classifier does its label.
      const bool is_label = each.name == interface.label_output && each.kind != FeatureKind::real &&
                            each.kind != FeatureKind::array;
      const bool is_collection =
          each.kind == FeatureKind::sequence ||
          (each.kind == FeatureKind::dictionary && interface.label_output.empty());
      if (std::holds_alternative<std::string>(feature) || is_label || is_collection) continue;
      outputs_.push_back({each.name, &feature, data::to_tensor(feature)});
    }
    sees_photos_ =
        sample.frame || (picture_ && picture_->shape[2] == 3 &&
                         std::min(picture_->shape[0], picture_->shape[1]) >= kLeastPhotoSide);
    takes_tokens_ = std::ranges::any_of(interface.inputs, [](const FeatureDescription& input) {
      return input.kind == FeatureKind::array && !is_float(input.dtype);
    });
  }

  std::optional<Meaning> run() const {
    if (options_.task != Task::automatic) {
      if (std::optional<Meaning> meaning = as(options_.task, "as asked")) return meaning;
      std::vector<std::string> shapes;
      for (const Output& each : outputs_)
        shapes.push_back(fmt::format("'{}' {}", each.name, each.tensor.shape()));
      fail(ErrorCode::bad_argument, "the outputs cannot be read as {}: they are {}",
           to_string(options_.task), fmt::join(shapes, ", "));
    }
    if (const std::optional<Task> task = task_in_metadata()) return as(*task, "by its metadata");
    if (!interface_.states.empty()) return std::nullopt;
    using enum Task;
    for (const Task task :
         {detection, embedding, classification, segmentation, image, regression}) {
      std::optional<Meaning> meaning = as(task, {});
      if (meaning && !meaning->clue.empty()) return meaning;
    }
    return std::nullopt;
  }

 private:
  std::optional<Task> task_in_metadata() const {
    using enum Task;
    // Ultralytics' segmenters and pose estimators are detectors that give more for each box.
    static const std::map<std::string_view, Task> kTasks = {{"imageclassifier", classification},
                                                            {"objectdetector", detection},
                                                            {"imagesegmenter", segmentation},
                                                            {"depthestimation", image},
                                                            {"classify", classification},
                                                            {"detect", detection},
                                                            {"segment", detection},
                                                            {"pose", detection},
                                                            {"obb", none}};
    for (const char* key : {"com.apple.coreml.model.preview.type", "task"}) {
      const auto found = kTasks.find(data::lower_case(metadata(key)));
      if (found != kTasks.end()) return found->second;
    }
    return std::nullopt;
  }

  std::string metadata(const char* key) const {
    const auto& entries = model_.description.metadata.user_defined;
    const auto found = entries.find(key);
    return found != entries.end() ? found->second : "";
  }

  std::optional<Meaning> as(Task task, std::string_view clue) const {
    if (task == Task::none) return std::nullopt;
    std::optional<Meaning> best = task == Task::detection ? as_pair_of_outputs() : std::nullopt;
    for (const Output& output : outputs_) {
      if (best && (!best->clue.empty() || !best->boxes.empty())) break;
      Meaning meaning{.task = task, .output = output.name, .first_shape = output.tensor.shape()};
      if (fits(output, meaning) && (!best || !meaning.clue.empty())) best = std::move(meaning);
    }
    if (best && !clue.empty()) best->clue = clue;
    return best;
  }

  bool fits(const Output& output, Meaning& meaning) const {
    switch (meaning.task) {
      case Task::classification: return as_scores(output, meaning);
      case Task::detection: return as_raw_head(output, meaning);
      case Task::segmentation: return as_mask(output, meaning);
      case Task::embedding: return as_embedding(output, meaning);
      case Task::image: return as_image(output, meaning);
      default: return as_numbers(output, meaning);
    }
  }

  bool as_scores(const Output& output, Meaning& meaning) const {
    if (!output.is_vector() || !is_float(output.tensor.dtype())) return false;
    const int64_t count = output.tensor.count();
    meaning.classes = classes(std::max<int64_t>(count, 2));
    meaning.gives_logit = gives_logits(output);
    const ir::Operation* last = last_op(output);
    if (std::holds_alternative<Scores>(*output.feature)) {
      meaning.clue = "by its labels";
    } else if (count > 1 && outputs_.size() == 1 && last != nullptr &&
               (sees_photos_ || takes_tokens_)) {
      if (last->type == "softmax") meaning.clue = "by its softmax";
      if (is_layer(last) && count % kEmbeddingStep != 0) meaning.clue = "by its last layer";
    }
    return true;
  }

  bool as_embedding(const Output& output, Meaning& meaning) const {
    constexpr int64_t kLeastSize = 16;
    if (output.tensor.count() < 2 || !std::holds_alternative<Tensor>(*output.feature)) return false;
    if (!output.is_vector() || output.tensor.count() < kLeastSize ||
        !interface_.label_output.empty())
      return true;
    const ir::Operation* last = last_op(output);
    const bool is_normalized = last != nullptr && last->type != "softmax" &&
                               std::abs(output.sum(2) - 1) < 0.005 && output.sum(1) > 2;
    if (is_normalized) meaning.clue = "by its length of 1";
    if (mentions(output.name, {"embed", "pooler"})) meaning.clue = "by its name";
    return true;
  }

  bool as_numbers(const Output& output, Meaning& meaning) const {
    if (std::holds_alternative<double>(*output.feature)) meaning.clue = "by its type";
    if (outputs_.size() == 1 && output.tensor.count() == 1 && is_layer(last_op(output))) {
      meaning.clue = "by its last layer";
    }
    return true;
  }

  bool as_image(const Output& output, Meaning& meaning) const {
    const std::optional<TensorView> pixels = as_picture(*output.feature);
    if (!pixels) return false;
    if (std::holds_alternative<Image>(*output.feature)) {
      meaning.clue = "by its type";
    } else if (sees_photos_ && picture_ && outputs_.size() == 1 &&
               pixels->shape[0] >= picture_->shape[0] && pixels->shape[1] >= picture_->shape[1]) {
      meaning.clue = "by its shape";
    }
    return true;
  }

  bool as_mask(const Output& output, Meaning& meaning) const {
    const Shape shape = without_batch(output.tensor.shape(), 3);
    if (shape.rank() != 3 || shape.count() == 0) return false;
    const bool is_image = std::holds_alternative<Image>(*output.feature);
    meaning.has_classes_last = is_image || (shape[0] > 1 && has_channels_last(shape));
    const int64_t planes = shape[meaning.has_classes_last ? 2 : 0];
    const int64_t side =
        std::ranges::min(meaning.has_classes_last ? shape.slice(0, 2) : shape.slice(1));
    if (side < 2 || (is_image && planes > 1)) return false;

    const ir::Operation* last = last_op(output);
    const bool is_ranked = last != nullptr && ops::traits_of(*last).ranks;
    meaning.gives_classes = planes == 1 && (is_ranked || names_.size() > 2 ||
                                            !(is_image || is_float(output.tensor.dtype())));
    meaning.gives_logit = !is_image && gives_logits(output);
    meaning.classes = classes(meaning.gives_classes ? 0 : std::max<int64_t>(planes, 2));
    // Backbones end in coarser grids than segmenters do.
    constexpr int64_t kCoarsest = 8;
    if (!sees_photos_ || !picture_ ||
        side * kCoarsest < std::ranges::min(picture_->shape.slice(0, 2)))
      return true;
    const bool is_softmax = last != nullptr && last->type == "softmax";
    if (meaning.gives_classes || is_softmax ||
        (is_layer(last) && planes != 1 && planes != 3 && outputs_.size() == 1)) {
      meaning.clue = "by its shape";
    }
    if (mentions(output.name, {"mask", "seg"})) meaning.clue = "by its name";
    return true;
  }

  /// The mask's axes are those that have the picture's proportions; failing that, the longer ones.
  bool has_channels_last(const Shape& shape) const {
    const auto misfit = [&](int axis) {
      if (!picture_) return 0.0;
      return std::abs(std::log(static_cast<double>(shape[axis] * picture_->shape[1]) /
                               static_cast<double>(shape[axis + 1] * picture_->shape[0])));
    };
    return std::pair(misfit(0), shape[2]) < std::pair(misfit(1), shape[0]);
  }

  std::optional<Meaning> as_pair_of_outputs() const {
    const ir::NonMaximumSuppression* stage = nullptr;
    ir::for_each_stage(model_, [&](const std::string&, const ir::Model& each) {
      stage = std::get_if<ir::NonMaximumSuppression>(&each.body);
    });
    for (const Output& boxes : outputs_) {
      for (const Output& scores : outputs_) {
        const Shape rows = without_batch(scores.tensor.shape(), 2);
        if (&boxes == &scores || rows.rank() != 2 || rows[1] == 0 ||
            !is_float(scores.tensor.dtype()) || mentions(scores.name, {"box", "coord"}) ||
            without_batch(boxes.tensor.shape(), 2) != Shape{rows[0], 4} ||
            (stage != nullptr && scores.name != stage->confidence_output)) {
          continue;
        }
        return pair_of(scores, boxes, stage != nullptr);
      }
    }
    return std::nullopt;
  }

  Meaning pair_of(const Output& scores, const Output& boxes, bool is_suppressed) const {
    const Shape rows = without_batch(scores.tensor.shape(), 2);
    Meaning meaning{
        .task = Task::detection, .output = scores.name, .first_shape = rows, .boxes = boxes.name};
    meaning.needs_suppression = !is_suppressed && rows[0] > kMostQueries;
    meaning.min_score = options_.min_score.value_or(is_suppressed ? 0 : kUsualMinScore);
    int64_t count = rows[1];
    if (!is_suppressed && !meaning.needs_suppression && !mentions(scores.name, {"conf", "score"})) {
      const bool has_no_object = count > 1 && std::ssize(names_) != count;
      meaning.layout = has_no_object ? BoxLayout::queries : BoxLayout::sigmoids;
      if (has_no_object) --count;
      meaning.min_score = options_.min_score.value_or(kMinScoreOfQueries);
      const Tensor floats = scores.tensor.as(DType::fp32);
      meaning.gives_logit =
          std::ranges::any_of(floats.values<float>(), [](float x) { return x < 0 || x > 1; });
    }
    // Ultralytics pads the classes of a pipeline.
    meaning.classes = classes(count, is_suppressed);
    if (sees_photos_ && rows[0] > 1) meaning.clue = "by its scores and boxes";
    if (is_suppressed) meaning.clue = "by its suppression stage";
    return meaning;
  }

  bool as_raw_head(const Output& output, Meaning& meaning) const {
    const Shape shape = without_batch(output.tensor.shape(), 2);
    if (shape.rank() != 2 || std::ranges::min(shape) < 5 || !is_float(output.tensor.dtype()))
      return false;
    const bool has_more = metadata("task") == "segment" || metadata("task") == "pose";
    const int64_t named = std::ssize(names_);
    meaning.min_score = options_.min_score.value_or(kUsualMinScore);
    meaning.needs_suppression = true;
    if (shape[0] <= kMostBoxes && shape[0] > shape[1] && (shape[1] == 6 || has_more)) {
      meaning.layout = BoxLayout::finished;
      meaning.classes = classes(0);
    } else if (shape[0] < shape[1] || shape[0] == named + 4) {
      meaning.layout = BoxLayout::columns;
      meaning.classes =
          classes(has_more && named > 0 ? std::min(named, shape[0] - 4) : shape[0] - 4);
    } else if (shape[1] > 5) {
      meaning.layout = BoxLayout::objectness;
      meaning.classes = classes(shape[1] - 5);
    } else {
      return false;
    }
    if (sees_photos_ && outputs_.size() == 1 &&
        (meaning.layout == BoxLayout::finished ? shape[0] == kMostBoxes
                                               : is_grid(std::ranges::max(shape)))) {
      meaning.clue = "by the shape of a YOLO head";
    }
    return true;
  }

  /// Whether that many anchors cover the picture at strides of 8, 16 and 32, once or three times.
  bool is_grid(int64_t anchors) const {
    if (!picture_) return false;
    const int64_t cells = picture_->shape[0] / 32 * (picture_->shape[1] / 32) * (16 + 4 + 1);
    return anchors == cells || anchors == 3 * cells;
  }

  /// The model's own names are dropped if they do not fit. A file's are checked once the task is
  /// settled.
  Classes classes(int64_t count, bool may_be_padded = false) const {
    const int64_t named = std::ssize(names_);
    const bool fit = count == 0 || named == count || (may_be_padded && named < count);
    return fit ? Classes(names_, named > 0 ? named : count) : Classes({}, count);
  }

  static bool is_layer(const ir::Operation* op) {
    return op != nullptr && ops::traits_of(*op).is_dense_layer();
  }
  bool gives_logits(const Output& output) const { return is_layer(last_op(output)); }

  /// The last op that does more to an output than move or resize it. Null if that is not known.
  const ir::Operation* last_op(const Output& output) const {
    const auto* program = std::get_if<ir::Program>(&model_.body);
    if (program == nullptr) return nullptr;
    const ir::Function& function = ir::function_of(*program, interface_);
    const auto value = std::ranges::find(function.body.outputs, output.name,
                                         [&](ir::ValueId id) { return function[id].name; });
    if (value == function.body.outputs.end()) return nullptr;
    const ir::UseDef uses(function);
    const ir::Operation* op = uses.producer(*value);
    while (op != nullptr && (ops::traits_of(*op).passes_on || ops::traits_of(*op).copies ||
                             mentions(op->type, {"upsample", "resize"}))) {
      op = uses.producer(op->input(op->find("x") != nullptr ? "x" : "input"));
    }
    return op;
  }

  const ir::Model& model_;
  const Interface& interface_;
  const TaskOptions& options_;
  const std::optional<TensorView> picture_;
  const std::vector<std::string> names_;
  std::vector<Output> outputs_;
  bool sees_photos_ = false;
  bool takes_tokens_ = false;
};

}  // namespace

std::optional<Meaning> recognise(const ir::Model& model, const Interface& interface,
                                 const Sample& sample, const Features& outputs,
                                 const TaskOptions& options) {
  const double least = options.min_score.value_or(0);
  require_argument(least >= 0 && least <= 1, "the least score must be from 0 to 1, not {}", least);
  if (options.task == Task::none) return std::nullopt;
  std::optional<Meaning> meaning = Recogniser(model, interface, sample, outputs, options).run();
  if (options.classes.empty() || (meaning && !meaning->classes.names().empty())) return meaning;
  throw Error(ErrorCode::bad_data,
              fmt::format("the file names {} classes, but {}",
                          data::read_class_names(options.classes).size(),
                          meaning ? "the task is " + meaning->describe()
                                  : "no task is recognised; name it with --task"),
              {.file = options.classes});
}

}  // namespace russet::tasks
