#include "formats/model_codec.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/classic/readers.h"
#include "formats/description_codec.h"
#include "formats/neural_network/lowering.h"
#include "formats/program_codec.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "ir/stages.h"

namespace russet::formats {
namespace {

using ir::Pipeline;

/// Each kind of model has a field of its own, numbered from here up.
constexpr int kFirstKindField = field::model::kPipelineClassifier;

constexpr Code<Pipeline::Kind> kPipelineFields[] = {
    {Pipeline::Kind::plain, field::model::kPipeline},
    {Pipeline::Kind::classifier, field::model::kPipelineClassifier},
    {Pipeline::Kind::regressor, field::model::kPipelineRegressor},
};

constexpr Code<std::string_view> kNetworkKinds[] = {
    {"NeuralNetwork regressor", field::model::kNeuralNetworkRegressor},
    {"NeuralNetwork classifier", field::model::kNeuralNetworkClassifier},
    {"NeuralNetwork", field::model::kNeuralNetwork},
};

constexpr Code<std::string_view> kSealedKinds[] = {
    {"linear regressor", field::model::kGlmRegressor},
    {"support vector regressor", field::model::kSupportVectorRegressor},
    {"tree ensemble regressor", field::model::kTreeEnsembleRegressor},
    {"Bayesian probit regressor", field::model::kBayesianProbitRegressor},
    {"linear classifier", field::model::kGlmClassifier},
    {"support vector classifier", field::model::kSupportVectorClassifier},
    {"tree ensemble classifier", field::model::kTreeEnsembleClassifier},
    {"nearest neighbors classifier", field::model::kKNearestNeighborsClassifier},
    {"item similarity recommender", field::model::kItemSimilarityRecommender},
    {"custom model", field::model::kCustomModel},
    {"linked model", field::model::kLinkedModel},
    {"class confidence threshold", field::model::kClassConfidenceThresholding},
    {"one-hot encoder", field::model::kOneHotEncoder},
    {"imputer", field::model::kImputer},
    {"feature vectorizer", field::model::kFeatureVectorizer},
    {"dictionary vectorizer", field::model::kDictVectorizer},
    {"scaler", field::model::kScaler},
    {"categorical mapping", field::model::kCategoricalMapping},
    {"normalizer", field::model::kNormalizer},
    {"array feature extractor", field::model::kArrayFeatureExtractor},
    {"identity", field::model::kIdentity},
    {"text classifier", field::model::kTextClassifier},
    {"word tagger", field::model::kWordTagger},
    {"vision feature print", field::model::kVisionFeaturePrint},
    {"sound analysis preprocessor", field::model::kSoundAnalysisPreprocessing},
    {"gazetteer", field::model::kGazetteer},
    {"word embedding", field::model::kWordEmbedding},
    {"audio feature print", field::model::kAudioFeaturePrint},
    {"serialized model", field::model::kSerializedModel},
};

/// The number of the field that holds the model's body.
int kind_field(const Message& model) {
  for (const auto& row : kPipelineFields) {
    if (model.has(row.code)) return row.code;
  }
  for (const int number : {field::model::kMlProgram, field::model::kNonMaximumSuppression}) {
    if (model.has(number)) return number;
  }
  for (const auto& row : kNetworkKinds) {
    if (model.has(row.code)) return row.code;
  }
  for (const auto& row : kSealedKinds) {
    if (model.has(row.code)) return row.code;
  }
  require(model.highest_number() >= kFirstKindField,
          "this is not a Core ML model, or it is cut short");
  return model.highest_number();
}

ir::NonMaximumSuppression decode_suppression(std::string_view encoded) {
  namespace fields = field::non_maximum_suppression;
  Message stage(encoded);
  return {.per_class = stage.message(fields::kPickTop).integer(field::pick_top::kPerClass) != 0,
          .iou_threshold = stage.fp64(fields::kIouThreshold),
          .confidence_threshold = stage.fp64(fields::kConfidenceThreshold),
          .confidence_input = stage.text(fields::kConfidenceInputFeatureName),
          .coordinates_input = stage.text(fields::kCoordinatesInputFeatureName),
          .iou_threshold_input = stage.text(fields::kIouThresholdInputFeatureName),
          .confidence_threshold_input = stage.text(fields::kConfidenceThresholdInputFeatureName),
          .confidence_output = stage.text(fields::kConfidenceOutputFeatureName),
          .coordinates_output = stage.text(fields::kCoordinatesOutputFeatureName),
          .encoded = std::string(encoded),
          .class_labels =
              stage.message(fields::kStringClassLabels).texts(field::string_vector::kVector)};
}

/// Calls `decode`. A model that it cannot read is kept as it is, so that it can still be described.
void decode_or_keep(ir::Model& model, FunctionRef<ir::SealedModel()> sealed,
                    FunctionRef<void()> decode) {
  try {
    decode();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    const std::string& layer = error.place().op;
    // Core ML may take a layer that MIL's rules refuse.
    model.body =
        ir::ForeignModel{sealed(), layer.empty() ? error.message() : layer + ": " + error.message(),
                         layer.empty() && error.code() == ErrorCode::bad_model};
  }
}

bool takes_missing_values(const ir::Model& model) {
  if (const auto* pipeline = std::get_if<Pipeline>(&model.body)) {
    return std::ranges::any_of(pipeline->stages, takes_missing_values);
  }
  const auto* classic = std::get_if<ir::ClassicModel>(&model.body);
  return classic != nullptr &&
         (std::holds_alternative<ir::TreeEnsemble>(classic->parameters->model) ||
          std::holds_alternative<ir::Imputer>(classic->parameters->model));
}

void decode_other_kind(int number, std::string_view body, ir::Model& model) {
  const std::optional<std::string_view> network = value_of(kNetworkKinds, number);
  const std::string kind(
      network.value_or(value_of(kSealedKinds, number).value_or("model of an unknown kind")));
  const auto sealed = [&] {
    return ir::SealedModel{kind, MessageWriter().bytes(number, body).take()};
  };
  decode_or_keep(model, sealed, [&] {
    if (network) return lower_neural_network(body, kind, model);
    if (auto parameters = classic::read(number, body, model.description.interface_of({}))) {
      model.body = ir::ClassicModel{
          sealed(), std::make_shared<ir::ClassicParameters>(std::move(*parameters))};
    } else {
      model.body = ir::ForeignModel{sealed()};
    }
  });
}

class ModelDecoder {
 public:
  ModelDecoder(const std::string& path, WeightReader& weights) : path_(path), weights_(weights) {}

  ir::Model decode(Message message, int depth) {
    const int number = kind_field(message);
    const int64_t version = message.integer(field::model::kSpecificationVersion);
    require(version >= 0 && version <= INT32_MAX, "the specification version is {}", version);
    ir::Model model{.path = path_, .specification_version = static_cast<int>(version)};
    model.encoded_description = message.bytes(field::model::kDescription);
    model.description = decode_description(model.encoded_description);
    model.training.is_updatable = message.integer(field::model::kIsUpdatable) != 0;

    const std::string_view body = message.bytes(number);
    if (const std::optional<Pipeline::Kind> kind = value_of(kPipelineFields, number)) {
      model.body = decode_pipeline(Message(body), *kind, depth);
    } else if (number == field::model::kMlProgram) {
      const ir::Program& program = model.body.emplace<ir::Program>(decode_program(body, weights_));
      for (const Interface& interface : model.description.interfaces) {
        ir::function_of(program, interface);
      }
    } else if (number == field::model::kNonMaximumSuppression) {
      model.body = decode_suppression(body);
    } else {
      decode_other_kind(number, body, model);
    }
    model.description.interfaces[0].takes_missing_values = takes_missing_values(model);
    model.opaque = message.rest();
    return model;
  }

 private:
  Pipeline decode_pipeline(Message message, Pipeline::Kind kind, int depth) {
    check_limit(Limit::nesting, depth + 1, "pipelines are nested");
    UnknownFields rest;
    if (kind != Pipeline::Kind::plain) {
      const std::string_view wrapped = message.bytes(field::pipeline_classifier::kPipeline);
      rest.outer = message.rest();
      message = Message(wrapped);
    }
    Pipeline pipeline{.kind = kind, .names = message.texts(field::pipeline::kNames)};
    for (const std::string_view stage : message.repeated(field::pipeline::kModels)) {
      pipeline.stages.push_back(decode(Message(stage), depth + 1));
    }
    require(pipeline.names.empty() || pipeline.names.size() == pipeline.stages.size(),
            "a pipeline has {} stages but {} names", pipeline.stages.size(), pipeline.names.size());
    rest.inner = message.rest();
    pipeline.opaque = rest.pack();
    return pipeline;
  }

  const std::string& path_;
  WeightReader& weights_;
};

std::string encode_suppression(const ir::NonMaximumSuppression& stage) {
  using enum field::non_maximum_suppression::Field;
  constexpr int kNameFields[] = {
      kConfidenceInputFeatureName,   kCoordinatesInputFeatureName,
      kIouThresholdInputFeatureName, kConfidenceThresholdInputFeatureName,
      kConfidenceOutputFeatureName,  kCoordinatesOutputFeatureName};
  Message original(stage.encoded);
  MessageWriter names;
  for (size_t i = 0; i < std::size(kNameFields); ++i) {
    original.bytes(kNameFields[i]);
    names.text(kNameFields[i], stage.*ir::NonMaximumSuppression::kFeatureNames[i]);
  }
  return original.rest() + names.take();
}

std::string encode_pipeline(const Pipeline& pipeline, WeightWriter& weights) {
  const UnknownFields rest = UnknownFields::unpack(pipeline.opaque);
  MessageWriter out;
  for (const ir::Model& stage : pipeline.stages) {
    out.bytes(field::pipeline::kModels, encode_model(stage, weights));
  }
  for (const std::string& name : pipeline.names) out.bytes(field::pipeline::kNames, name);
  out.fields(rest.inner);
  if (pipeline.kind == Pipeline::Kind::plain) return out.take();
  return MessageWriter()
      .message(field::pipeline_classifier::kPipeline, out)
      .fields(rest.outer)
      .take();
}

}  // namespace

ir::Model decode_model(std::string_view encoded, const std::string& path, WeightReader& weights) {
  return ModelDecoder(path, weights).decode(Message(encoded), 0);
}

std::string encode_model(const ir::Model& model, WeightWriter& weights) {
  Description description = model.description;
  // A pipeline that stands for an ExecuTorch method bears its name, which no file can hold.
  if (std::holds_alternative<Pipeline>(model.body) && description.interfaces.size() == 1) {
    description.interfaces[0].function = description.default_function = {};
  }
  MessageWriter out;
  out.integer(field::model::kSpecificationVersion, ir::version_for_contents(model))
      .bytes(field::model::kDescription,
             encode_description(description, model.encoded_description));
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    out.bytes(field::model::kMlProgram, encode_program(*program, weights));
  } else if (const auto* pipeline = std::get_if<Pipeline>(&model.body)) {
    out.bytes(code_of(kPipelineFields, pipeline->kind).value(),
              encode_pipeline(*pipeline, weights));
  } else if (const auto* suppression = std::get_if<ir::NonMaximumSuppression>(&model.body)) {
    out.bytes(field::model::kNonMaximumSuppression, encode_suppression(*suppression));
  } else {
    const ir::SealedModel& sealed = *ir::as_sealed(model);
    if (sealed.encoded.empty()) {
      fail(ErrorCode::unsupported, "Russet cannot write this kind of model: {}", sealed.kind);
    }
    out.fields(sealed.encoded);
  }
  out.integer(field::model::kIsUpdatable, model.training.is_updatable ? 1 : 0);
  return out.fields(model.opaque).take();
}

}  // namespace russet::formats
