#pragma once

#include "formats/schema.h"

// The field numbers and enum values of NeuralNetwork.proto. formats/schema.h explains the form.

// clang-format off
namespace russet::formats::field {

// Networks
namespace neural_network {
  enum Field { kLayers = 1, kPreprocessing = 2, kArrayInputShapeMapping = 5,
    kImageInputShapeMapping = 6, kUpdateParams = 10 };
  enum NeuralNetworkMultiArrayShapeMapping { kRank5ArrayMapping = 0, kExactArrayMapping = 1 };
  enum NeuralNetworkImageShapeMapping { kRank5ImageMapping = 0, kRank4ImageMapping = 1 }; }
namespace neural_network_regressor { using namespace neural_network; }
namespace neural_network_classifier {
  using namespace neural_network;
  enum Field { kStringClassLabels = 100, kInt64ClassLabels = 101,
    kLabelProbabilityLayerName = 200 }; }
namespace network_update_parameters { enum Field { kLossLayers = 1, kOptimizer = 2, kEpochs = 3 }; }
namespace neural_network_preprocessing {
  enum Field { kFeatureName = 1, kScaler = 10, kMeanImage = 11 }; }
namespace neural_network_image_scaler {
  enum Field { kChannelScale = 10, kBlueBias = 20, kGreenBias = 21, kRedBias = 22,
    kGrayBias = 30 }; }
namespace neural_network_layer {
  enum Field { kName = 1, kInput = 2, kOutput = 3, kOutputTensor = 5, kIsUpdatable = 10,
    kConvolution = 100, kPooling = 120,
    kActivation = 130, kInnerProduct = 140, kEmbedding = 150, kBatchnorm = 160, kMvn = 165,
    kL2normalize = 170, kSoftmax = 175, kLrn = 180, kCrop = 190, kPadding = 200, kUpsample = 210,
    kResizeBilinear = 211, kCropResize = 212, kUnary = 220, kAdd = 230, kMultiply = 231,
    kAverage = 240, kScale = 245, kBias = 250, kMax = 260, kMin = 261, kDot = 270, kReduce = 280,
    kLoadConstant = 290, kReshape = 300, kFlatten = 301, kPermute = 310, kConcat = 320,
    kSplit = 330, kSequenceRepeat = 340, kReorganizeData = 345, kSlice = 350,
    kSimpleRecurrent = 400, kGru = 410, kUniDirectionalLSTM = 420, kBiDirectionalLSTM = 430,
    kCustom = 500, kCopy = 600, kBranch = 605, kLoop = 615, kLoopBreak = 620, kLoopContinue = 625,
    kRangeStatic = 635, kRangeDynamic = 640, kClip = 660, kCeil = 665, kFloor = 670, kSign = 680,
    kRound = 685, kExp2 = 700, kSin = 710, kCos = 715, kTan = 720, kAsin = 730, kAcos = 735,
    kAtan = 740, kSinh = 750, kCosh = 755, kTanh = 760, kAsinh = 770, kAcosh = 775, kAtanh = 780,
    kErf = 790, kGelu = 795, kEqual = 815, kNotEqual = 820, kLessThan = 825, kLessEqual = 827,
    kGreaterThan = 830, kGreaterEqual = 832, kLogicalOr = 840, kLogicalXor = 845, kLogicalNot = 850,
    kLogicalAnd = 855, kModBroadcastable = 865, kMinBroadcastable = 870, kMaxBroadcastable = 875,
    kAddBroadcastable = 880, kPowBroadcastable = 885, kDivideBroadcastable = 890,
    kFloorDivBroadcastable = 895, kMultiplyBroadcastable = 900, kSubtractBroadcastable = 905,
    kTile = 920, kStack = 925, kGather = 930, kScatter = 935, kGatherND = 940, kScatterND = 945,
    kSoftmaxND = 950, kGatherAlongAxis = 952, kScatterAlongAxis = 954, kReverse = 960,
    kReverseSeq = 965, kSplitND = 975, kConcatND = 980, kTranspose = 985, kSliceStatic = 995,
    kSliceDynamic = 1000, kSlidingWindows = 1005, kTopK = 1015, kArgMin = 1020, kArgMax = 1025,
    kEmbeddingND = 1040, kBatchedMatmul = 1045, kGetShape = 1065, kLoadConstantND = 1070,
    kFillLike = 1080, kFillStatic = 1085, kFillDynamic = 1090, kBroadcastToLike = 1100,
    kBroadcastToStatic = 1105, kBroadcastToDynamic = 1110, kSqueeze = 1120, kExpandDims = 1125,
    kFlattenTo2D = 1130, kReshapeLike = 1135, kReshapeStatic = 1140, kReshapeDynamic = 1145,
    kRankPreservingReshape = 1150, kConstantPad = 1155, kRandomNormalLike = 1170,
    kRandomNormalStatic = 1175, kRandomNormalDynamic = 1180, kRandomUniformLike = 1190,
    kRandomUniformStatic = 1195, kRandomUniformDynamic = 1200, kRandomBernoulliLike = 1210,
    kRandomBernoulliStatic = 1215, kRandomBernoulliDynamic = 1220, kCategoricalDistribution = 1230,
    kReduceL1 = 1250, kReduceL2 = 1255, kReduceMax = 1260, kReduceMin = 1265, kReduceSum = 1270,
    kReduceProd = 1275, kReduceMean = 1280, kReduceLogSum = 1285, kReduceSumSquare = 1290,
    kReduceLogSumExp = 1295, kWhereNonZero = 1313, kMatrixBandPart = 1315, kLowerTriangular = 1320,
    kUpperTriangular = 1325, kWhereBroadcastable = 1330, kLayerNormalization = 1350,
    kNonMaximumSuppression = 1400, kOneHot = 1450, kCumSum = 1455, kClampedReLU = 1460,
    kArgSort = 1461, kPooling3d = 1465, kGlobalPooling3d = 1466, kSliceBySize = 1470,
    kConvolution3d = 1471 }; }
namespace branch { enum Field { kIfBranch = 1, kElseBranch = 2 }; }
namespace loop {
  enum Field { kMaxLoopIterations = 1, kConditionVar = 2, kConditionNetwork = 3,
    kBodyNetwork = 4 }; }
namespace tensor { enum Field { kRank = 1 }; }
namespace custom { enum Field { kClassName = 10, kWeights = 20, kParameters = 30 }; }

// Weights
namespace weight_params {
  enum Field { kFloatValue = 1, kFloat16Value = 2, kRawValue = 30, kInt8RawValue = 31,
    kQuantization = 40 }; }
namespace neural_network_mean_image { enum Field { kMeanImage = weight_params::kFloatValue }; }
namespace quantization_params {
  enum Field { kNumberOfBits = 1, kLinearQuantization = 101, kLookupTableQuantization = 102 }; }
namespace linear_quantization_params { enum Field { kScale = 1, kBias = 2 }; }
namespace look_up_table_quantization_params { enum Field { kFloatValue = 1 }; }

// layers/convolution.cpp
namespace border_amounts { enum Field { kBorderAmounts = 10 }; }
namespace edge_sizes { enum Field { kStartEdgeSize = 1, kEndEdgeSize = 2 }; }
namespace valid_padding { enum Field { kPaddingAmounts = 1 }; }
namespace same_padding {
  enum Field { kAsymmetryMode = 1 };
  enum SamePaddingMode { kBottomRightHeavy = 0, kTopLeftHeavy = 1 }; }
namespace convolution {
  enum Field { kOutputChannels = 1, kKernelChannels = 2, kNGroups = 10, kKernelSize = 20,
    kStride = 30, kDilationFactor = 40, kValid = 50, kSame = 51, kIsDeconvolution = 60,
    kHasBias = 70, kWeights = 90, kBias = 91, kOutputShape = 100 }; }
namespace convolution_3d {
  enum Field { kOutputChannels = 1, kInputChannels = 2, kNGroups = 10, kKernelDepth = 20,
    kKernelHeight = 21, kKernelWidth = 22, kStrideDepth = 31, kStrideHeight = 32, kStrideWidth = 33,
    kDilationDepth = 40, kDilationHeight = 41, kDilationWidth = 42, kHasBias = 50, kWeights = 60,
    kBias = 61, kPaddingType = 70, kCustomPaddingFront = 80, kCustomPaddingBack = 81,
    kCustomPaddingTop = 82, kCustomPaddingBottom = 83, kCustomPaddingLeft = 84,
    kCustomPaddingRight = 85, kIsDeconvolution = 86, kOutputShape = 87 };
  enum PaddingType { kCustom = 0, kValid = 1, kSame = 2 }; }
namespace pooling {
  enum Field { kType = 1, kKernelSize = 10, kStride = 20, kValid = 30, kSame = 31,
    kIncludeLastPixel = 32, kAvgPoolExcludePadding = 50, kGlobalPooling = 60 };
  enum PoolingType { kMax = 0, kAverage = 1, kL2 = 2 }; }
namespace valid_complete_padding { enum Field { kPaddingAmounts = 10 }; }
namespace pooling_3d {
  enum Field { kType = pooling::kType, kKernelDepth = 2, kKernelHeight = 3, kKernelWidth = 4,
    kStrideDepth = 5, kStrideHeight = 6, kStrideWidth = 7, kCustomPaddingFront = 8,
    kCustomPaddingBack = 9, kCustomPaddingTop = 10, kCustomPaddingBottom = 11,
    kCustomPaddingLeft = 12, kCustomPaddingRight = 13, kCountExcludePadding = 14,
    kPaddingType = 15 };
  enum PoolingType3D { kMax = pooling::kMax, kAverage = pooling::kAverage };
  enum Pooling3DPaddingType { kCustom = convolution_3d::kCustom, kValid = convolution_3d::kValid,
    kSame = convolution_3d::kSame }; }
namespace global_pooling_3d {
  enum Field { kType = pooling::kType };
  enum GlobalPoolingType3D { kMax = pooling::kMax, kAverage = pooling::kAverage }; }
namespace upsample {
  enum Field { kScalingFactor = 1, kMode = 5, kLinearUpsampleMode = 6,
    kFractionalScalingFactor = 7 };
  enum InterpolationMode { kNn = 0, kBilinear = 1 };
  enum LinearUpsampleMode { kDefault = 0, kAlignCornersTrue = 1, kAlignCornersFalse = 2 }; }
namespace sampling_mode {
  enum Field { kSamplingMethod = 1 };
  enum Method { kStrictAlignEndpointsMode = 0, kAlignEndpointsMode = 1, kUpsampleMode = 2,
    kRoiAlignMode = 3 }; }
namespace box_coordinates_mode {
  enum Field { kBoxMode = 1 };
  enum Coordinates { kCornersHeightFirst = 0, kCornersWidthFirst = 1, kCenterSizeHeightFirst = 2,
    kCenterSizeWidthFirst = 3 }; }
namespace resize_bilinear { enum Field { kTargetSize = 1, kMode = 2 }; }
namespace crop_resize {
  enum Field { kTargetSize = 1, kNormalizedCoordinates = 2, kMode = 3, kBoxIndicesMode = 4,
    kSpatialScale = 5 }; }

// layers/dense.cpp
namespace inner_product {
  enum Field { kInputChannels = 1, kOutputChannels = 2, kHasBias = 10, kWeights = 20,
    kBias = 21 }; }
namespace embedding {
  enum Field { kInputDim = 1, kOutputChannels = 2, kHasBias = 10, kWeights = 20, kBias = 21 }; }
namespace embedding_nd {
  enum Field { kVocabSize = 1, kEmbeddingSize = 2, kHasBias = 3, kWeights = 20, kBias = 21 }; }
namespace batched_matmul {
  enum Field { kTransposeA = 1, kTransposeB = 2, kWeightMatrixFirstDimension = 5,
    kWeightMatrixSecondDimension = 6, kHasBias = 7, kWeights = 8, kBias = 9 }; }
namespace dot_product { enum Field { kCosineSimilarity = 1 }; }

// layers/elementwise.cpp
namespace activation_params {
  enum Field { kLinear = 5, kReLU = 10, kLeakyReLU = 15, kThresholdedReLU = 20, kPReLU = 25,
    kTanh = 30, kScaledTanh = 31, kSigmoid = 40, kSigmoidHard = 41, kElu = 50, kSoftsign = 60,
    kSoftplus = 70, kParametricSoftplus = 71 }; }
namespace activation_linear { enum Field { kAlpha = 1, kBeta = 2 }; }
namespace activation_scaled_tanh { using namespace activation_linear; }
namespace activation_sigmoid_hard { using namespace activation_linear; }
namespace activation_leaky_relu { enum Field { kAlpha = activation_linear::kAlpha }; }
namespace activation_thresholded_relu { enum Field { kAlpha = activation_linear::kAlpha }; }
namespace activation_elu { enum Field { kAlpha = activation_linear::kAlpha }; }
namespace activation_prelu { enum Field { kAlpha = 1 }; }
namespace activation_parametric_softplus { enum Field { kAlpha = 1, kBeta = 2 }; }
namespace unary_function {
  enum Field { kType = 1, kAlpha = 2, kEpsilon = 3, kShift = 4, kScale = 5 };
  enum Operation { kSqrt = 0, kRsqrt = 1, kInverse = 2, kPower = 3, kExp = 4, kLog = 5, kAbs = 6,
    kThreshold = 7 }; }
namespace clamped_relu { enum Field { kAlpha = 1, kBeta = 2 }; }
namespace clip { enum Field { kMinVal = clamped_relu::kAlpha, kMaxVal = clamped_relu::kBeta }; }
namespace gelu {
  enum Field { kMode = 1 };
  enum GeluMode { kExact = 0, kTanhApproximation = 1, kSigmoidApproximation = 2 }; }
namespace bias { enum Field { kShape = 1, kBias = 2 }; }
namespace scale {
  enum Field { kShapeScale = 1, kScale = 2, kHasBias = 3, kShapeBias = 4, kBias = 5 }; }

// layers/generation.cpp
namespace load_constant_nd { enum Field { kShape = 1, kData = 2 }; }
namespace load_constant { using namespace load_constant_nd; }
namespace fill_like { enum Field { kValue = 1 }; }
namespace fill_static { using namespace fill_like; enum Field { kTargetShape = 2 }; }
namespace fill_dynamic { using namespace fill_like; }
namespace broadcast_to_static { enum Field { kTargetShape = 1 }; }
namespace random_normal_like { enum Field { kSeed = 1, kMean = 2, kStdDev = 3 }; }
namespace random_normal_static {
  using namespace random_normal_like;
  enum Field { kOutputShape = 4 }; }
namespace random_normal_dynamic { using namespace random_normal_like; }
namespace random_uniform_like {
  enum Field { kSeed = random_normal_like::kSeed, kMinVal = random_normal_like::kMean,
    kMaxVal = random_normal_like::kStdDev }; }
namespace random_uniform_static {
  using namespace random_uniform_like;
  enum Field { kOutputShape = random_normal_static::kOutputShape }; }
namespace random_uniform_dynamic { using namespace random_uniform_like; }
namespace random_bernoulli_like { enum Field { kSeed = 1, kProb = 2 }; }
namespace random_bernoulli_static {
  using namespace random_bernoulli_like;
  enum Field { kOutputShape = 3 }; }
namespace random_bernoulli_dynamic { using namespace random_bernoulli_like; }
namespace categorical_distribution {
  enum Field { kSeed = 1, kNumSamples = 2, kIsLogits = 3, kEps = 4, kTemperature = 5 }; }
namespace range_dynamic { enum Field { kStartValue = 2, kStepSizeValue = 3 }; }
namespace range_static { using namespace range_dynamic; enum Field { kEndValue = 1 }; }
namespace one_hot { enum Field { kOneHotVectorSize = 1, kAxis = 2, kOnValue = 3, kOffValue = 4 }; }
namespace matrix_band_part { enum Field { kNumLower = 1, kNumUpper = 2 }; }
namespace lower_triangular { enum Field { kK = 1 }; }
namespace upper_triangular { using namespace lower_triangular; }

// layers/indexing.cpp
namespace slice {
  enum Field { kStartIndex = 1, kEndIndex = 2, kStride = 3, kAxis = 4 };
  enum SliceAxis { kChannelAxis = 0, kHeightAxis = 1, kWidthAxis = 2 }; }
namespace slice_dynamic {
  enum Field { kBeginMasks = 2, kEndIds = 3, kEndMasks = 4, kStrides = 5, kSqueezeMasks = 6 }; }
namespace slice_static { using namespace slice_dynamic; enum Field { kBeginIds = 1 }; }
namespace slice_by_size { enum Field { kSize = 2, kAxis = 3 }; }
namespace crop { enum Field { kCropAmounts = 1, kOffset = 5 }; }
namespace reverse { enum Field { kReverseDim = 1 }; }
namespace reverse_seq { enum Field { kBatchAxis = 1, kSequenceAxis = 2 }; }
namespace gather { enum Field { kAxis = 1 }; }
namespace gather_along_axis { using namespace gather; }
namespace scatter {
  enum Field { kAxis = 1, kMode = 2 };
  enum ScatterMode { kScatterUpdate = 0, kScatterAdd = 1, kScatterSub = 2, kScatterMul = 3,
    kScatterDiv = 4, kScatterMax = 5, kScatterMin = 6 }; }
namespace scatter_along_axis { using namespace scatter; }
namespace scatter_nd { enum Field { kMode = 1 }; }
namespace arg_sort { enum Field { kAxis = 1, kDescending = 2 }; }
namespace top_k { enum Field { kAxis = 1, kK = 2, kUseBottomK = 3 }; }
namespace non_maximum_suppression_layer_params {
  enum Field { kIouThreshold = 1, kScoreThreshold = 2, kMaxBoxes = 3, kPerClassSuppression = 4 }; }

// layers/recurrent.cpp
namespace simple_recurrent {
  enum Field { kInputVectorSize = 1, kOutputVectorSize = 2, kActivation = 10, kSequenceOutput = 15,
    kHasBiasVector = 20, kWeightMatrix = 30, kRecursionMatrix = 31, kBiasVector = 32,
    kReverseInput = 100 }; }
namespace gru {
  enum Field { kInputVectorSize = simple_recurrent::kInputVectorSize,
    kOutputVectorSize = simple_recurrent::kOutputVectorSize, kActivations = 10,
    kSequenceOutput = 15, kHasBiasVectors = 20, kUpdateGateWeightMatrix = 30,
    kResetGateWeightMatrix = 31, kOutputGateWeightMatrix = 32, kUpdateGateRecursionMatrix = 50,
    kResetGateRecursionMatrix = 51, kOutputGateRecursionMatrix = 52, kUpdateGateBiasVector = 70,
    kResetGateBiasVector = 71, kOutputGateBiasVector = 72,
    kReverseInput = simple_recurrent::kReverseInput }; }
namespace uni_directional_lstm {
  enum Field { kInputVectorSize = simple_recurrent::kInputVectorSize,
    kOutputVectorSize = simple_recurrent::kOutputVectorSize, kActivations = 10, kParams = 15,
    kWeightParams = 20, kReverseInput = simple_recurrent::kReverseInput }; }
namespace bi_directional_lstm {
  enum Field { kInputVectorSize = simple_recurrent::kInputVectorSize,
    kOutputVectorSize = simple_recurrent::kOutputVectorSize,
    kActivationsForwardLSTM = uni_directional_lstm::kActivations, kActivationsBackwardLSTM = 11,
    kParams = uni_directional_lstm::kParams,
    kWeightParams = uni_directional_lstm::kWeightParams }; }
namespace lstm_params {
  enum Field { kSequenceOutput = 10, kHasBiasVectors = 20, kForgetBias = 30,
    kHasPeepholeVectors = 40, kCoupledInputAndForgetGate = 50, kCellClipThreshold = 60 }; }
namespace lstm_weight_params {
  enum Field { kInputGateWeightMatrix = 1, kForgetGateWeightMatrix = 2, kBlockInputWeightMatrix = 3,
    kOutputGateWeightMatrix = 4, kInputGateRecursionMatrix = 20, kForgetGateRecursionMatrix = 21,
    kBlockInputRecursionMatrix = 22, kOutputGateRecursionMatrix = 23, kInputGateBiasVector = 40,
    kForgetGateBiasVector = 41, kBlockInputBiasVector = 42, kOutputGateBiasVector = 43,
    kInputGatePeepholeVector = 60, kForgetGatePeepholeVector = 61,
    kOutputGatePeepholeVector = 62 }; }

// layers/reduction.cpp
namespace reduce {
  enum Field { kMode = 1, kEpsilon = 2, kAxis = 3 };
  enum ReduceOperation { kSum = 0, kAvg = 1, kProd = 2, kLogsum = 3, kSumsquare = 4, kL1 = 5,
    kL2 = 6, kMax = 7, kMin = 8, kArgmax = 9 };
  enum ReduceAxis { kChw = 0, kHw = 1, kC = 2, kH = 3, kW = 4 }; }
namespace reduce_sum { enum Field { kAxes = 1, kKeepDims = 2, kReduceAll = 3 }; }
namespace reduce_l1 { using namespace reduce_sum; }
namespace reduce_l2 { using namespace reduce_sum; }
namespace reduce_max { using namespace reduce_sum; }
namespace reduce_min { using namespace reduce_sum; }
namespace reduce_prod { using namespace reduce_sum; }
namespace reduce_mean { using namespace reduce_sum; }
namespace reduce_log_sum { using namespace reduce_sum; }
namespace reduce_sum_square { using namespace reduce_sum; }
namespace reduce_log_sum_exp { using namespace reduce_sum; }
namespace arg_max { enum Field { kAxis = 1, kRemoveDim = 2 }; }
namespace arg_min { using namespace arg_max; }
namespace cum_sum { enum Field { kAxis = 1, kExcludeFinalSum = 2, kReverse = 3 }; }
namespace softmax_nd { enum Field { kAxis = 1 }; }
namespace batchnorm {
  enum Field { kChannels = 1, kComputeMeanVar = 5, kInstanceNormalization = 6, kEpsilon = 10,
    kGamma = 15, kBeta = 16, kMean = 17, kVariance = 18 }; }
namespace mean_variance_normalize {
  enum Field { kAcrossChannels = 1, kNormalizeVariance = 2, kEpsilon = 3 }; }
namespace layer_normalization {
  enum Field { kNormalizedShape = 1, kEps = 2, kGamma = 3, kBeta = 4 }; }
namespace l2_normalize { enum Field { kEpsilon = 1 }; }
namespace lrn { enum Field { kAlpha = 1, kBeta = 2, kLocalSize = 3, kK = 4 }; }

// layers/reshaping.cpp
namespace flatten {
  enum Field { kMode = 1 };
  enum FlattenOrder { kChannelFirst = 0, kChannelLast = 1 }; }
namespace reshape {
  enum Field { kTargetShape = 1, kMode = 2 };
  enum ReshapeOrder { kChannelFirst = 0, kChannelLast = 1 }; }
namespace permute { enum Field { kAxis = 1 }; }
namespace reorganize_data {
  enum Field { kMode = 1, kBlockSize = 2 };
  enum ReorganizationType { kSpaceToDepth = 0, kDepthToSpace = 1, kPixelShuffle = 2 }; }
namespace transpose { enum Field { kAxes = 1 }; }
namespace reshape_static { enum Field { kTargetShape = 1 }; }
namespace rank_preserving_reshape { using namespace reshape_static; }
namespace flatten_to_2d { enum Field { kAxis = 1 }; }
namespace expand_dims { enum Field { kAxes = 1 }; }
namespace squeeze { enum Field { kAxes = 1, kSqueezeAll = 2 }; }
namespace sliding_windows { enum Field { kAxis = 1, kWindowSize = 2, kStep = 3 }; }
namespace concat { enum Field { kSequenceConcat = 100 }; }
namespace concat_nd { enum Field { kAxis = 1, kInterleave = 2 }; }
namespace stack { enum Field { kAxis = 1 }; }
namespace split_nd { enum Field { kAxis = 1, kSplitSizes = 3 }; }
namespace sequence_repeat { enum Field { kNRepetitions = 1 }; }
namespace tile { enum Field { kReps = 1 }; }
namespace padding {
  enum Field { kConstant = 1, kReflection = 2, kReplication = 3, kPaddingAmounts = 10 }; }
namespace padding_constant { enum Field { kValue = 1 }; }
namespace constant_padding {
  enum Field { kValue = 1, kPadAmounts = 2, kPadToGivenOutputSizeMode = 3 }; }

}  // namespace russet::formats::field
// clang-format on
