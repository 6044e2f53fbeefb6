#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// The field numbers and enum values of Core ML's protobuf messages, under their names in the .proto
// files. tests/python/formats/test_schema.py checks each against coremltools, by these rules:
//
// - A namespace is a message. The suffix LayerParams may be left out.
// - `enum Field` has its fields. Any other enum is the type of one of them.
// - Where the same code reads several messages, the others take their numbers from one of them:
//   by name, or all at once with `using namespace`.

namespace russet::formats {

/// One row of a table that says how a file spells the values of an enum.
template <typename Enum>
struct Code {
  Enum value;
  int code;
};

template <typename Enum, size_t kSize>
constexpr std::optional<int> code_of(const Code<Enum> (&table)[kSize], Enum value) {
  for (const Code<Enum>& row : table) {
    if (row.value == value) return row.code;
  }
  return std::nullopt;
}

template <typename Enum, size_t kSize>
constexpr std::optional<Enum> value_of(const Code<Enum> (&table)[kSize], int64_t code) {
  for (const Code<Enum>& row : table) {
    if (row.code == code) return row.value;
  }
  return std::nullopt;
}

}  // namespace russet::formats

// clang-format off
namespace russet::formats::field {

// Model.proto
namespace model {
  enum Field { kSpecificationVersion = 1, kDescription = 2, kIsUpdatable = 10,
    kPipelineClassifier = 200, kPipelineRegressor = 201, kPipeline = 202, kGlmRegressor = 300,
    kSupportVectorRegressor = 301, kTreeEnsembleRegressor = 302, kNeuralNetworkRegressor = 303,
    kBayesianProbitRegressor = 304, kGlmClassifier = 400, kSupportVectorClassifier = 401,
    kTreeEnsembleClassifier = 402, kNeuralNetworkClassifier = 403,
    kKNearestNeighborsClassifier = 404, kNeuralNetwork = 500, kItemSimilarityRecommender = 501,
    kMlProgram = 502, kCustomModel = 555, kLinkedModel = 556, kClassConfidenceThresholding = 560,
    kOneHotEncoder = 600, kImputer = 601, kFeatureVectorizer = 602, kDictVectorizer = 603,
    kScaler = 604, kCategoricalMapping = 606, kNormalizer = 607, kArrayFeatureExtractor = 609,
    kNonMaximumSuppression = 610, kIdentity = 900, kTextClassifier = 2000, kWordTagger = 2001,
    kVisionFeaturePrint = 2002, kSoundAnalysisPreprocessing = 2003, kGazetteer = 2004,
    kWordEmbedding = 2005, kAudioFeaturePrint = 2006, kSerializedModel = 3000 }; }
namespace pipeline { enum Field { kModels = 1, kNames = 2 }; }
namespace pipeline_classifier { enum Field { kPipeline = 1 }; }
namespace pipeline_regressor { using namespace pipeline_classifier; }
namespace model_description {
  enum Field { kInput = 1, kOutput = 10, kPredictedFeatureName = 11,
    kPredictedProbabilitiesName = 12, kState = 13, kFunctions = 20, kDefaultFunctionName = 21,
    kTrainingInput = 50, kMetadata = 100 }; }
namespace function_description {
  enum Field { kName = 1, kInput = 2, kOutput = 3, kPredictedFeatureName = 4,
    kPredictedProbabilitiesName = 5, kState = 6 }; }
namespace metadata {
  enum Field { kShortDescription = 1, kVersionString = 2, kAuthor = 3, kLicense = 4,
    kUserDefined = 100 }; }
namespace feature_description { enum Field { kName = 1, kShortDescription = 2, kType = 3 }; }

// NonMaximumSuppression.proto
namespace non_maximum_suppression {
  enum Field { kPickTop = 1, kStringClassLabels = 100, kIouThreshold = 110, kConfidenceThreshold = 111,
    kConfidenceInputFeatureName = 200, kCoordinatesInputFeatureName = 201,
    kIouThresholdInputFeatureName = 202, kConfidenceThresholdInputFeatureName = 203,
    kConfidenceOutputFeatureName = 210, kCoordinatesOutputFeatureName = 211 }; }
namespace pick_top { enum Field { kPerClass = 1 }; }

// DataStructures.proto
namespace string_vector { enum Field { kVector = 1 }; }
namespace int64_vector { enum Field { kVector = 1 }; }

// FeatureTypes.proto
namespace feature_type {
  enum Field { kInt64Type = 1, kDoubleType = 2, kStringType = 3, kImageType = 4,
    kMultiArrayType = 5, kDictionaryType = 6, kSequenceType = 7, kStateType = 8,
    kIsOptional = 1000 }; }
namespace size_range { enum Field { kLowerBound = 1, kUpperBound = 2 }; }
namespace array_feature_type {
  enum Field { kShape = 1, kDataType = 2, kEnumeratedShapes = 21, kShapeRange = 31,
    kIntDefaultValue = 41, kFloatDefaultValue = 51, kDoubleDefaultValue = 61 };
  enum ArrayDataType { kFloat16 = 65552, kFloat32 = 65568, kDouble = 65600, kInt8 = 131080,
    kInt32 = 131104 }; }
namespace shape { enum Field { kShape = 1 }; }
namespace enumerated_shapes { enum Field { kShapes = 1 }; }
namespace shape_range { enum Field { kSizeRanges = 1 }; }
namespace image_feature_type {
  enum Field { kWidth = 1, kHeight = 2, kColorSpace = 3, kEnumeratedSizes = 21,
    kImageSizeRange = 31 };
  enum ColorSpace { kGrayscale = 10, kRgb = 20, kBgr = 30, kGrayscaleFloat16 = 40 }; }
namespace image_size {
  enum Field { kWidth = image_feature_type::kWidth, kHeight = image_feature_type::kHeight }; }
namespace enumerated_image_sizes { enum Field { kSizes = 1 }; }
namespace image_size_range { enum Field { kWidthRange = 1, kHeightRange = 2 }; }
namespace dictionary_feature_type { enum Field { kInt64KeyType = 1, kStringKeyType = 2 }; }
namespace sequence_feature_type {
  enum Field { kInt64Type = 1, kStringType = 3, kSizeRange = 101 }; }
namespace state_feature_type { enum Field { kArrayType = 1 }; }

// MIL.proto
namespace program { enum Field { kVersion = 1, kFunctions = 2, kAttributes = 4 }; }
namespace function {
  enum Field { kInputs = 1, kOpset = 2, kBlockSpecializations = 3, kAttributes = 4 }; }
namespace block { enum Field { kInputs = 1, kOutputs = 2, kOperations = 3, kAttributes = 4 }; }
namespace operation {
  enum Field { kType = 1, kInputs = 2, kOutputs = 3, kBlocks = 4, kAttributes = 5 }; }
namespace argument { enum Field { kArguments = 1 }; }
namespace binding { enum Field { kName = 1, kValue = 2 }; }
namespace named_value_type { enum Field { kName = 1, kType = 2 }; }
namespace value_type {
  enum Field { kTensorType = 1, kListType = 2, kDictionaryType = 4, kStateType = 5 }; }
namespace tensor_type {
  enum Field { kDataType = 1, kRank = 2, kDimensions = 3 };
  enum DataType { kBool = 1, kString = 2, kFloat16 = 10, kFloat32 = 11, kFloat64 = 12,
    kBfloat16 = 13, kInt8 = 21, kInt16 = 22, kInt32 = 23, kInt64 = 24, kInt4 = 25, kUint8 = 31,
    kUint16 = 32, kUint32 = 33, kUint64 = 34, kUint4 = 35, kUint2 = 36, kUint1 = 37, kUint6 = 38,
    kUint3 = 39, kFloat8e4m3fn = 40, kFloat8e5m2 = 41 }; }
namespace list_type { enum Field { kType = 1, kLength = 2 }; }
namespace dictionary_type { enum Field { kKeyType = 1, kValueType = 2 }; }
namespace state_type { enum Field { kWrappedType = 1 }; }
namespace dimension { enum Field { kConstant = 1, kUnknown = 2 }; }
namespace constant_dimension { enum Field { kSize = 1 }; }
namespace unknown_dimension { enum Field { kVariadic = 1 }; }
namespace value { enum Field { kType = 2, kImmediateValue = 3, kBlobFileValue = 5 }; }
namespace immediate_value { enum Field { kTensor = 1, kList = 3 }; }
namespace blob_file_value { enum Field { kFileName = 1, kOffset = 2 }; }
namespace list_value { enum Field { kValues = 1 }; }
namespace tensor_value {
  enum Field { kFloats = 1, kInts = 2, kBools = 3, kStrings = 4, kLongInts = 5, kDoubles = 6,
    kBytes = 7 }; }
namespace repeated_floats { enum Field { kValues = 1 }; }
namespace repeated_doubles { using namespace repeated_floats; }
namespace repeated_ints { using namespace repeated_floats; }
namespace repeated_long_ints { using namespace repeated_floats; }
namespace repeated_bools { using namespace repeated_floats; }
namespace repeated_strings { using namespace repeated_floats; }
namespace repeated_bytes { using namespace repeated_floats; }

}  // namespace russet::formats::field
// clang-format on
