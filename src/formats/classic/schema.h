#pragma once

// Field numbers and enum values of the models that are no networks. See formats/schema.h.

// clang-format off
namespace russet::formats::field {

// DataStructures.proto and Parameters.proto
namespace float_vector { enum Field { kVector = 1 }; }
namespace double_vector { enum Field { kVector = 1 }; }
namespace string_to_int64_map { enum Field { kMap = 1 }; }
namespace int64_to_string_map { using namespace string_to_int64_map; }
namespace string_to_double_map { using namespace string_to_int64_map; }
namespace int64_to_double_map { using namespace string_to_int64_map; }
namespace int64_parameter { enum Field { kDefaultValue = 1 }; }
namespace string_parameter { enum Field { kDefaultValue = 1 }; }

// TreeEnsemble.proto
namespace tree_ensemble_parameters {
  enum Field { kNodes = 1, kNumPredictionDimensions = 2, kBasePredictionValue = 3 }; }
namespace tree_node {
  enum Field { kTreeId = 1, kNodeId = 2, kNodeBehavior = 3, kBranchFeatureIndex = 10,
    kBranchFeatureValue = 11, kTrueChildNodeId = 12, kFalseChildNodeId = 13,
    kMissingValueTracksTrueChild = 14, kEvaluationInfo = 20 };
  enum TreeNodeBehavior { kBranchOnValueLessThanEqual = 0, kBranchOnValueLessThan = 1,
    kBranchOnValueGreaterThanEqual = 2, kBranchOnValueGreaterThan = 3, kBranchOnValueEqual = 4,
    kBranchOnValueNotEqual = 5, kLeafNode = 6 }; }
namespace evaluation_info { enum Field { kEvaluationIndex = 1, kEvaluationValue = 2 }; }
namespace tree_ensemble_regressor {
  enum Field { kTreeEnsemble = 1, kPostEvaluationTransform = 2 };
  enum TreeEnsemblePostEvaluationTransform { kNoTransform = 0, kClassificationSoftMax = 1,
    kRegressionLogistic = 2, kClassificationSoftMaxWithZeroClassReference = 3 }; }
namespace tree_ensemble_classifier {
  using namespace tree_ensemble_regressor;
  enum Field { kStringClassLabels = 100, kInt64ClassLabels = 101 }; }

// GLMRegressor.proto and GLMClassifier.proto
namespace glm_regressor {
  enum Field { kWeights = 1, kOffset = 2, kPostEvaluationTransform = 3 };
  enum PostEvaluationTransform { kNoTransform = 0, kLogit = 1, kProbit = 2 }; }
namespace glm_classifier {
  enum Field { kWeights = glm_regressor::kWeights, kOffset = glm_regressor::kOffset,
    kPostEvaluationTransform = 3, kClassEncoding = 4,
    kStringClassLabels = tree_ensemble_classifier::kStringClassLabels,
    kInt64ClassLabels = tree_ensemble_classifier::kInt64ClassLabels };
  enum PostEvaluationTransform { kLogit = 0, kProbit = 1 };
  enum ClassEncoding { kReferenceClass = 0, kOneVsRest = 1 }; }

// SVM.proto
namespace kernel {
  enum Field { kLinearKernel = 1, kRbfKernel = 2, kPolyKernel = 3, kSigmoidKernel = 4 }; }
namespace rbf_kernel { enum Field { kGamma = 1 }; }
namespace poly_kernel { enum Field { kDegree = 1, kC = 2, kGamma = 3 }; }
namespace sigmoid_kernel { enum Field { kGamma = 1, kC = 2 }; }
namespace sparse_node { enum Field { kIndex = 1, kValue = 2 }; }
namespace sparse_vector { enum Field { kNodes = 1 }; }
namespace dense_vector { enum Field { kValues = 1 }; }
namespace sparse_support_vectors { enum Field { kVectors = 1 }; }
namespace dense_support_vectors { enum Field { kVectors = 1 }; }
namespace coefficients { enum Field { kAlpha = 1 }; }
namespace support_vector_regressor {
  enum Field { kKernel = 1, kSparseSupportVectors = 2, kDenseSupportVectors = 3, kCoefficients = 4,
    kRho = 5 }; }
namespace support_vector_classifier {
  enum Field { kKernel = 1, kNumberOfSupportVectorsPerClass = 2, kSparseSupportVectors = 3,
    kDenseSupportVectors = 4, kCoefficients = 5, kRho = 6, kProbA = 7, kProbB = 8,
    kStringClassLabels = tree_ensemble_classifier::kStringClassLabels,
    kInt64ClassLabels = tree_ensemble_classifier::kInt64ClassLabels }; }

// NearestNeighbors.proto
namespace k_nearest_neighbors_classifier {
  enum Field { kNearestNeighborsIndex = 1, kNumberOfNeighbors = 3,
    kStringClassLabels = tree_ensemble_classifier::kStringClassLabels,
    kInt64ClassLabels = tree_ensemble_classifier::kInt64ClassLabels, kDefaultStringLabel = 110,
    kDefaultInt64Label = 111, kInverseDistanceWeighting = 210 }; }
namespace nearest_neighbors_index { enum Field { kNumberOfDimensions = 1, kFloatSamples = 2 }; }

// ItemSimilarityRecommender.proto
namespace item_similarity_recommender {
  enum Field { kItemItemSimilarities = 1, kItemStringIds = 2, kItemInt64Ids = 3,
    kItemInputFeatureName = 10, kNumRecommendationsInputFeatureName = 11,
    kItemRestrictionInputFeatureName = 12, kItemExclusionInputFeatureName = 13,
    kRecommendedItemListOutputFeatureName = 20, kRecommendedItemScoreOutputFeatureName = 21 }; }
namespace similar_items { enum Field { kItemId = 1, kSimilarItemList = 2, kItemScoreAdjustment = 3 }; }
namespace connected_item { enum Field { kItemId = 1, kSimilarityScore = 2 }; }

// The feature stages, each in the file of its name
namespace feature_vectorizer { enum Field { kInputList = 1 }; }
namespace input_column { enum Field { kInputColumn = 1, kInputDimensions = 2 }; }
namespace dict_vectorizer { enum Field { kStringToIndex = 1, kInt64ToIndex = 2 }; }
namespace one_hot_encoder {
  enum Field { kStringCategories = 1, kInt64Categories = 2, kHandleUnknown = 11 };
  enum HandleUnknown { kIgnoreUnknown = 1 }; }
namespace scaler { enum Field { kShiftValue = 1, kScaleValue = 2 }; }
namespace normalizer { enum Field { kNormType = 1 }; enum NormType { kLMax = 0, kL1 = 1, kL2 = 2 }; }
namespace imputer {
  enum Field { kImputedDoubleValue = 1, kImputedInt64Value = 2, kImputedStringValue = 3,
    kImputedDoubleArray = 4, kImputedInt64Array = 5, kImputedStringDictionary = 6,
    kImputedInt64Dictionary = 7, kReplaceDoubleValue = 11, kReplaceInt64Value = 12,
    kReplaceStringValue = 13 }; }
namespace categorical_mapping {
  enum Field { kStringToInt64Map = 1, kInt64ToStringMap = 2, kStrValue = 101, kInt64Value = 102 }; }
namespace array_feature_extractor { enum Field { kExtractIndex = 1 }; }

// LinkedModel.proto and CustomModel.proto
namespace linked_model { enum Field { kLinkedModelFile = 1 }; }
namespace linked_model_file { enum Field { kLinkedModelFileName = 1, kLinkedModelSearchPath = 2 }; }
namespace custom_model { enum Field { kClassName = 10, kParameters = 30 }; }
namespace custom_layer_param_value {
  enum Field { kDoubleValue = 10, kStringValue = 20, kIntValue = 30, kLongValue = 40,
    kBoolValue = 50 }; }
namespace custom_model_param_value {
  using namespace custom_layer_param_value;
  enum Field { kBytesValue = 60 }; }

}  // namespace russet::formats::field
// clang-format on
