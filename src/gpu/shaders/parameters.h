// What the host tells a shader. This is both C++ and GLSL, and has only 32-bit members, so that the
// two lay it out alike. Offsets and strides count elements.

#ifndef RUSSET_GPU_PARAMETERS_H
#define RUSSET_GPU_PARAMETERS_H

#ifdef __cplusplus
namespace russet::gpu {
#endif

const int kMaxRank = 8;
const int kMaxSteps = 8;
const int kMaxOperands = 3;

// A shader's inputs: four of its own, and then the operands of its epilogue.
const int kX = 0;
const int kW = 1;
const int kExtra = 2;
const int kMask = 3;
const int kFirstOperand = 4;
const int kInputs = kFirstOperand + kMaxOperands;
// The bindings after those of the inputs.
const int kResultBinding = kInputs;
const int kFaultBinding = kInputs + 1;
const int kParametersBinding = kInputs + 2;
const int kBindings = kInputs + 3;

// How a tensor is stored. Only kW may be codes, whose tables and scales are then kExtra.
const int kWords = 0;
const int kHalves = 1;
const int kCodes = 2;

// The threads of a workgroup, and the side of a product's tile with its threads.
const int kThreads = 64;
const int kTile = 64;
const int kTileThreads = 256;
// How many terms of its sums a tile loads at a time, if it has cooperative matrices.
const int kCooperativeDepth = 32;
// Attention keeps this many sums in each thread.
const int kSumsPerThread = 4;

// The variants of products,
const int kMatrices = 0;
const int kConvolution = 1;
const int kTransposedConvolution = 2;
const int kPointwiseConvolution = 3;
// of pools and lines,
const int kSum = 0;
const int kMaximum = 1;
const int kMinimum = 2;
const int kSumOfSquares = 3;
const int kInnerMean = 4;
const int kSoftmax = 5;
const int kStandardize = 6;
// of attention,
const int kUnmasked = 0;
const int kAddedMask = 1;
const int kBooleanMask = 2;
// of gathers,
const int kWrapsIndices = 0;
const int kValidatesIndices = 1;
// and of summaries.
const int kFindsRanges = 0;
const int kCountsBits = 1;
const int kCountsChannels = 2;

// The words of a summary: the largest positive and negative sizes, two flags, and any histogram.
// Any channels follow, with a row for each of those two sizes, and for each bin of each sign.
const int kSizes = 0;
const int kHasInfinity = 2;
const int kHasNan = 3;
const int kHistogram = 4;
const int kChannelBins = 64;

// A step of an epilogue is a function, plus kOperandUnit times the number of its operand, from 1.
// With none, `alpha` is the operand. kSwapped exchanges the two sides.
const int kOperandUnit = 256;
const int kSwapped = 1024;

const int kNothing = 0;
// On floats and an operand.
const int kAdd = 1;
const int kSubtract = 2;
const int kMultiply = 3;
const int kDivide = 4;
const int kLarger = 5;
const int kSmaller = 6;
const int kPower = 7;
const int kLess = 8;
const int kLessEqual = 9;
const int kEqual = 10;
const int kUnequal = 11;
const int kLeak = 12;
// The same on integers, for those that have a meaning there.
const int kOnIntegers = 16;
// On a float.
const int kClamp = 32;
const int kLinear = 33;
const int kThreshold = 34;
const int kElu = 35;
const int kSigmoid = 36;
const int kSilu = 37;
const int kGelu = 38;
const int kGeluTanh = 39;
const int kTanh = 40;
const int kErf = 41;
const int kExp = 42;
const int kLog = 43;
const int kSqrt = 44;
const int kSquare = 45;
const int kAbs = 46;
const int kFloor = 47;
const int kCeil = 48;
const int kRound = 49;
const int kRoundToHalf = 50;
const int kToInteger = 51;
// On an integer.
const int kToFloat = 52;
// Keeps `alpha` bits, which have a sign unless `beta` is 0.
const int kWrap = 53;
// Gives the operand if the value is true, and else the operand after it.
const int kSelect = 54;

struct Grid {
  int rank;
  int sizes[kMaxRank];
};

// Where the positions of a grid lie in a tensor.
struct Access {
  int offset;
  int strides[kMaxRank];
};

// What is done to each result before it is stored. Its grid is the result's shape.
struct Epilogue {
  Grid grid;
  Access result;
  Access operands[kMaxOperands];
  // The bits of floats, or integers.
  int alphas[kMaxSteps];
  int betas[kMaxSteps];
};

struct Slide {
  int inputs;
  int outputs;
  int kernel;
  int stride;
  int dilation;
  int pad_before;
};

// A matrix of codes. Each is looked up if there are tables, and then scaled if there are scales.
struct Coding {
  int bits;
  int is_signed;
  // Whether a weight is rounded to fp16, and whether it is once the offset has been subtracted too.
  int rounds_to_half;
  int rounds_shifted;
  int row_length;
  int table_size;
  int rows_per_table;
  // Where in kExtra the pairs of a scale and an offset start, or -1.
  int scales;
  int rows_per_scale;
  int columns_per_scale;
};

struct Parameters {
  // Of the threads or the workgroups that have work.
  int count;
  // Each input's place is the sum of one on the outer grid and one within.
  Grid outer;
  Access outers[kFirstOperand];
  Grid inner;
  Access inners[kFirstOperand];
  int rows;
  int columns;
  int depth;
  int taps;
  // An epsilon, or the scale of attention's scores.
  float number;
  // Depth, height and width.
  Slide window[3];
  Coding coding;
  Epilogue epilogue;
};

#ifdef __cplusplus
}  // namespace russet::gpu
#endif
#endif
