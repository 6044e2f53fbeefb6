#include "formats/neural_network/lowering.h"

#include <algorithm>

#include "base/fail.h"
#include "formats/neural_network/inference.h"
#include "formats/neural_network/network.h"
#include "formats/neural_network/schema.h"
#include "formats/neural_network/weights.h"
#include "formats/schema.h"
#include "ir/image.h"
#include "ir/use_def.h"

namespace russet::formats {
namespace nn {
namespace {

/// A classifier has the fields of any other network, and its labels.
namespace network_field = field::neural_network_classifier;

/// The sizes that every allowed shape of the default's rank has. The others are unknown.
Shape fixed_sizes(const FeatureDescription& input) {
  Shape shape = input.shape;
  if (shape.rank() == 0 && !input.enumerated_shapes.empty()) shape = input.enumerated_shapes[0];
  for (const Shape& choice : input.enumerated_shapes) {
    if (choice.rank() == shape.rank()) shape = common_shape(shape, choice);
  }
  if (input.size_ranges.empty()) return shape;
  Shape ranged;
  for (const SizeRange& range : input.size_ranges) {
    ranged.push_back(range.min == range.max ? range.min : Shape::kUnknown);
  }
  return ranged;
}

/// Core ML wants every parameter of an op, even where it has a default.
void write_defaults(ops::Builder& builder, ir::Operation& op) {
  const ops::Scope scope(builder.function());
  const ir::Operation bare = op;
  const ops::Call call(scope, bare);
  const auto bind = [&](const Operand& operand) {
    if (operand.literal) op.set_input(operand.parameter, builder.literal(*operand.literal));
  };
  for (const ops::Parameter& parameter : call.definition().parameters) {
    const std::string_view name = parameter.name;
    if (call.has(name)) continue;
    if (name == "half_pixel_centers") bind({name, !call.flag("align_corners")});
    if (parameter.default_value.empty()) continue;
    if (parameter.allows(DType::fp32)) {
      bind({name, call.real(name)});
    } else if (parameter.allows(DType::int32)) {
      bind({name, call.integer(name)});
    } else if (parameter.allows(DType::boolean)) {
      bind({name, call.flag(name)});
    } else {
      bind({name, call.text(name).c_str()});
    }
  }
}

bool maps_arrays_to_rank_5(Message& network) {
  return network.integer(network_field::kArrayInputShapeMapping) ==
         network_field::kRank5ArrayMapping;
}

/// Maps a model's inputs to the blobs that its layers start from, and their results to its outputs.
class InterfaceLowering {
 public:
  InterfaceLowering(std::string_view network, const Interface& interface, bool as_sequences,
                    const CustomFunctions& custom, ir::Function& function)
      : encoded_(network),
        network_(network),
        interface_(interface),
        as_sequences_(as_sequences),
        custom_(custom),
        graph_(function) {}

  void lower() {
    // Reserve the features' names, so that no op takes one.
    std::vector<std::string> results = {scores_blob()};
    Blobs inputs;
    for (const FeatureDescription& input : interface_.inputs) inputs.push_back(declare(input));
    for (const FeatureDescription& output : interface_.outputs) {
      results.push_back(output.name);
      const ir::ValueId claim = graph_.builder().value(output.name, {});
      if (graph_.function()[claim].name != output.name) {
        fail(ErrorCode::unsupported, "'{}' names both an input and an output", output.name);
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      graph_.name_after(interface_.inputs[i].name);
      blobs_[interface_.inputs[i].name] = prepare(inputs[i], interface_.inputs[i]);
    }

    lower_layers(encoded_, results, custom_, graph_, blobs_);

    for (const FeatureDescription& output : interface_.outputs) add_output(output);
    if (classifier_) graph_.builder().append(std::move(*classifier_));
    ir::remove_dead_ops(graph_.function());
    ir::edit_each_op(graph_.function().body,
                     [&](ir::Operation& op) { write_defaults(graph_.builder(), op); });
  }

 private:
  bool is_classifier() const {
    return network_.has(network_field::kStringClassLabels) ||
           network_.has(network_field::kInt64ClassLabels);
  }
  bool has_exact_arrays() { return !maps_arrays_to_rank_5(network_); }

  std::string scores_blob() {
    const std::string name = network_.text(network_field::kLabelProbabilityLayerName);
    return name.empty() ? last_output_of(encoded_) : name;
  }

  DType dtype_of(const FeatureDescription& feature) {
    const bool image = feature.kind == FeatureKind::image;
    if (image ? feature.color_space == ColorSpace::grey_fp16 : feature.dtype == DType::fp16) {
      graph_.require_opset(ir::Opset::ios16);
      return DType::fp16;
    }
    return !image && is_integer(feature.dtype) ? DType::int32 : DType::fp32;
  }

  Blob declare(const FeatureDescription& input) {
    Shape shape = fixed_sizes(input);
    if (input.kind == FeatureKind::image && shape.rank() == 2) {
      shape = {1, ir::channels_of(input.color_space), shape[0], shape[1]};
    } else if (input.kind != FeatureKind::array || shape.rank() == 0) {
      fail(ErrorCode::unsupported, "the input '{}' is not an array or an image with a shape",
           input.name);
    }
    return {graph_.builder().input(input.name, {dtype_of(input), shape}), shape};
  }

  Blob prepare(Blob x, const FeatureDescription& input) {
    x = graph_.cast(x, DType::fp32);
    if (input.kind == FeatureKind::image) {
      const bool rank_5 = network_.integer(network_field::kImageInputShapeMapping) ==
                          network_field::kRank5ImageMapping;
      return graph_.with_rank(preprocess(x, input), rank_5 ? 5 : 4);
    }
    if (has_exact_arrays() || as_sequences_) return x;
    require(x.rank() == 1 || x.rank() == 3,
            "the rank-5 mapping takes inputs of rank 1 or 3, but '{}' is {}", input.name, x.shape);
    if (x.rank() == 1) x = graph_.reshape(x, Shape{1, x.shape[0], 1, 1});
    return graph_.with_rank(x, 5);
  }

  Blob preprocess(Blob x, const FeatureDescription& image) {
    using enum field::neural_network_preprocessing::Field;
    for (const std::string_view encoded : network_.repeated(network_field::kPreprocessing)) {
      Message step(encoded);
      // Early converters named no feature.
      if (step.has(kFeatureName) && step.text(kFeatureName) != image.name) continue;
      if (step.has(kScaler)) x = scale(x, step.message(kScaler), image.color_space);
      if (!step.has(kMeanImage)) continue;
      const Tensor mean = Weights(step.message(kMeanImage), x.shape).decoded();
      x = graph_.op("sub", {{"x", x}, {"y", graph_.constant(ir::Constant(mean), "mean")}});
    }
    return x;
  }

  Blob scale(Blob x, Message scaler, ColorSpace space) {
    using enum field::neural_network_image_scaler::Field;
    // A scale that was never set reads as 0.
    const float factor = scaler.fp32(kChannelScale);
    if (factor != 0 && factor != 1) x = graph_.op("mul", {{"x", x}, {"y", factor}});
    std::vector<float> biases = {scaler.fp32(kRedBias), scaler.fp32(kGreenBias),
                                 scaler.fp32(kBlueBias)};
    if (space == ColorSpace::bgr) std::swap(biases[0], biases[2]);
    if (ir::channels_of(space) == 1) biases = {scaler.fp32(kGrayBias)};
    if (std::count(biases.begin(), biases.end(), 0.0F) == std::ssize(biases)) return x;
    return graph_.op("add",
                     {{"x", x}, {"y", Tensor::of<float>({1, std::ssize(biases), 1, 1}, biases)}});
  }

  Blob blob_named(const std::string& name) const {
    require(blobs_.contains(name), "no layer gives the output '{}'", name);
    return blobs_.at(name);
  }

  /// Reshapes an output to its declared shape, if the counts match. Otherwise, under the rank-5
  /// mapping, drops the axes of size 1 that it does not declare.
  Blob to_declared_shape(Blob y, const FeatureDescription& output) {
    if (output.kind == FeatureKind::image) return graph_.with_rank(y, 4);
    if (output.kind == FeatureKind::real && !as_sequences_) return graph_.reshape(y, Shape{1});
    if (as_sequences_) return y;
    const Shape& declared = output.shape;
    if (declared.rank() == 0 || y.shape == declared) return y;
    const bool one_item = y.rank() == 5 && y.shape.slice(0, 2) == Shape{1, 1};
    if (y.shape.is_fixed() && declared.is_fixed() && y.shape.count() == declared.count()) {
      return graph_.reshape(one_item ? graph_.with_rank(y, 4) : y, declared);
    }
    if (has_exact_arrays() || !one_item) return y;
    y = graph_.with_rank(y, 3);
    const bool vector = declared.rank() == 1 && y.shape.slice(1) == Shape{1, 1};
    return vector ? graph_.reshape(y, Shape{-1}) : y;
  }

  void add_output(const FeatureDescription& output) {
    graph_.name_after(output.name);
    ir::Function& function = graph_.function();
    ir::ValueId id = 0;
    if (output.kind == FeatureKind::array || output.kind == FeatureKind::image ||
        output.kind == FeatureKind::real) {
      Blob y = graph_.cast(to_declared_shape(blob_named(output.name), output), dtype_of(output));
      const auto is_among = [&](const std::vector<ir::ValueId>& ids) {
        return std::find(ids.begin(), ids.end(), y.id) != ids.end();
      };
      if (function[y.id].constant || is_among(function.body.inputs) ||
          is_among(function.body.outputs)) {
        y = graph_.op("identity", {{"x", y}});
      }
      id = y.id;
    } else if (is_classifier()) {
      if (!classifier_) classifier_ = classify();
      id = classifier_->outputs[output.kind == FeatureKind::dictionary ? 1 : 0];
    } else {
      fail(ErrorCode::unsupported, "the output '{}' is not an array, an image or a double",
           output.name);
    }
    function[id].name = output.name;
    function.body.outputs.push_back(id);
  }

  ir::Constant labels() {
    if (network_.has(network_field::kStringClassLabels)) {
      const std::vector<std::string> names =
          network_.message(network_field::kStringClassLabels).texts(field::string_vector::kVector);
      return {{std::ssize(names)}, names};
    }
    const Integers numbers =
        network_.message(network_field::kInt64ClassLabels).integers(field::int64_vector::kVector);
    return ir::Constant(Tensor::of<int64_t>({std::ssize(numbers)}, numbers));
  }

  ir::Operation classify() {
    const ir::Constant classes = labels();
    const DType key = classes.dtype();
    const int64_t count = classes.shape()[0];
    Blob scores = blob_named(scores_blob());
    if (graph_.has_added_axes(scores)) scores = graph_.with_rank(scores, scores.rank() - 1);
    scores = graph_.reshape(scores, Shape{as_sequences_ ? -1 : 1, count});

    ops::Builder& builder = graph_.builder();
    const ir::ValueId list = builder.literal(classes);
    graph_.function()[list].type = {.dtype = key, .kind = ir::TypeKind::list, .list_length = count};
    const ir::ValueId label = builder.value("label", {key});
    const ir::Type dictionary{.dtype = DType::fp64, .kind = ir::TypeKind::dictionary, .key = key};
    return {"classify",
            graph_.function()[label].name,
            {{"probabilities", {scores.id}}, {"classes", {list}}},
            {label, builder.value("scores", dictionary)}};
  }

  std::string_view encoded_;
  Message network_;
  const Interface& interface_;
  bool as_sequences_;
  const CustomFunctions& custom_;
  Graph graph_;
  BlobsByName blobs_;
  /// It is appended last.
  std::optional<ir::Operation> classifier_;
};

ir::Program lower(std::string_view network, const Interface& interface, bool as_sequences,
                  const CustomFunctions& custom) {
  ir::Program program;
  ir::Function& function = program.functions.emplace_back(ir::Function{.name = "main"});
  InterfaceLowering(network, interface, as_sequences, custom, function).lower();
  return program;
}

ir::Training training_of(std::string_view network, std::string_view description) {
  namespace update = field::network_update_parameters;
  Message message(network);
  Message parameters = message.message(field::neural_network::kUpdateParams);
  return {
      .is_updatable = true,
      .inputs = std::ssize(Message(description).repeated(field::model_description::kTrainingInput)),
      .losses = std::ssize(parameters.repeated(update::kLossLayers)),
      .updatable_layers = std::ranges::count_if(
          message.repeated(field::neural_network::kLayers),
          [](std::string_view layer) {
            return Message(layer).integer(field::neural_network_layer::kIsUpdatable) != 0;
          }),
      .has_optimizer = parameters.has(update::kOptimizer),
      .has_epochs = parameters.has(update::kEpochs)};
}

}  // namespace
}  // namespace nn

void lower_neural_network(std::string_view network, const std::string& kind, ir::Model& model,
                          const CustomFunctions& custom) {
  const Interface& interface = model.description.interface_of({});
  ir::Program program = nn::lower(network, interface, false, custom);
  if (model.training.is_updatable)
    model.training = nn::training_of(network, model.encoded_description);
  Message message(network);
  const bool takes_sequences =
      nn::maps_arrays_to_rank_5(message) &&
      std::ranges::count(interface.inputs, FeatureKind::array, &FeatureDescription::kind) > 0;
  if (takes_sequences || std::ranges::any_of(interface.inputs, ir::has_several_ranks)) {
    // A copy, since the file may be gone or overwritten by then.
    model.other_ranks = {takes_sequences, [bytes = std::make_shared<const std::string>(network),
                                           custom](const Interface& other, bool as_sequences) {
                           return nn::lower(*bytes, other, as_sequences, custom);
                         }};
  }
  model.body = std::move(program);
  model.lowered_from = kind;
}

}  // namespace russet::formats
