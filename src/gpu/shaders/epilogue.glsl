// Element-wise steps, which every shader applies as it stores. They are constants of the pipeline,
// so the driver keeps only the code of those that are used.

#include "tensors.glsl"

layout(constant_id = 3) const int step0 = kNothing;
layout(constant_id = 4) const int step1 = kNothing;
layout(constant_id = 5) const int step2 = kNothing;
layout(constant_id = 6) const int step3 = kNothing;
layout(constant_id = 7) const int step4 = kNothing;
layout(constant_id = 8) const int step5 = kNothing;
layout(constant_id = 9) const int step6 = kNothing;
layout(constant_id = 10) const int step7 = kNothing;

float sigmoid(float x) { return 1.0 / (1.0 + exp(-x)); }

// A device's own may overflow far from 0, and lose its digits near it.
float safe_tanh(float x) {
  return abs(x) < 0.04 ? x - x * x * x / 3.0 : 2.0 * sigmoid(2.0 * x) - 1.0;
}

// For x >= 0: formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
float erfc(float x) {
  const float t = 1.0 / (1.0 + 0.3275911 * x);
  return t * exp(-x * x) *
         (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
}

// Near 0 it is Taylor's series, since 1 - erfc(x) loses its digits there.
float erf(float x) {
  if (abs(x) >= 0.5) return sign(x) * (1.0 - erfc(abs(x)));
  const float s = x * x;
  return x * (1.128379167 + s * (-0.376126389 + s * (0.112837917 + s * (-0.026866171 +
              s * (0.005223978 - s * 0.000854833)))));
}

float gelu(float x) {
  const float tail = 0.5 * erfc(abs(x) * 0.70710678);
  return x * (x < 0.0 ? tail : 1.0 - tail);
}

// GLSL's own is undefined for a base of 0 or less.
float power(float x, float y) {
  if (y == 0.0 || x == 1.0) return 1.0;
  if (y == 2.0) return x * x;
  const float size = x == 0.0 ? (y > 0.0 ? 0.0 : INFINITY) : exp2(y * log2(abs(x)));
  if (isnan(x) || isnan(y) || (x < 0.0 && y != floor(y))) return uintBitsToFloat(0x7FC00000u);
  return x < 0.0 && mod(y, 2.0) == 1.0 ? -size : size;
}

int to_integer(float x) {
  if (isnan(x)) return 0;
  return x >= 2147483648.0 ? 0x7FFFFFFF : int(max(x, -2147483648.0));
}

float on_float(int function, float x, float alpha, float beta) {
  switch (function) {
    case kClamp: return smaller(larger(x, alpha), beta);
    case kLinear: return alpha * x + beta;
    case kThreshold: return x < alpha ? 0.0 : x;
    case kElu: return x < 0.0 ? alpha * (exp(x) - 1.0) : x;
    case kSigmoid: return sigmoid(x);
    case kSilu: return x * sigmoid(alpha * x);
    case kGelu: return gelu(x);
    case kGeluTanh: return x * sigmoid(1.5957691 * (x + 0.044715 * x * x * x));
    case kTanh: return alpha * safe_tanh(beta * x);
    case kErf: return erf(x);
    case kExp: return exp(x);
    case kLog: return log(x);
    case kSqrt: return sqrt(x);
    case kSquare: return x * x;
    case kAbs: return abs(x);
    case kFloor: return floor(x);
    case kCeil: return ceil(x);
    case kRound: return roundEven(x);
    default: return round_to_half(x);
  }
}

uint on_floats(int function, float x, float y) {
  switch (function) {
    case kAdd: return floatBitsToUint(x + y);
    case kSubtract: return floatBitsToUint(x - y);
    case kMultiply: return floatBitsToUint(x * y);
    case kDivide: return floatBitsToUint(x / y);
    case kLarger: return floatBitsToUint(larger(x, y));
    case kSmaller: return floatBitsToUint(smaller(x, y));
    case kPower: return floatBitsToUint(power(x, y));
    case kLess: return uint(x < y);
    case kLessEqual: return uint(x <= y);
    case kEqual: return uint(x == y);
    case kUnequal: return uint(!(x == y));
    default: return floatBitsToUint(x < 0.0 ? x * y : x);
  }
}

int on_integers(int function, int x, int y) {
  switch (function) {
    case kAdd: return x + y;
    case kSubtract: return x - y;
    case kMultiply: return x * y;
    case kLarger: return max(x, y);
    case kSmaller: return min(x, y);
    case kLess: return int(x < y);
    case kLessEqual: return int(x <= y);
    case kEqual: return int(x == y);
    default: return int(x != y);
  }
}

uint operand_at(int operand, int index) {
  LOCATE(place, p.epilogue.grid, p.epilogue.operands[operand], index)
  return fetch(kFirstOperand + operand, place);
}

uint apply(int step, int position, uint x, int index) {
  const int function = step % kOperandUnit;
  const int operand = step % kSwapped / kOperandUnit;
  if (function == kNothing) return x;
  if (function == kToFloat) return floatBitsToUint(float(int(x)));
  if (function == kToInteger) return uint(to_integer(uintBitsToFloat(x)));
  const uint y = operand == 0 ? uint(p.epilogue.alphas[position]) : operand_at(operand - 1, index);
  if (function == kSelect) return x != 0u ? y : operand_at(operand, index);
  const float beta = intBitsToFloat(p.epilogue.betas[position]);
  if (function == kWrap) {
    const int bits = int(uintBitsToFloat(y));
    return beta != 0.0 ? uint(bitfieldExtract(int(x), 0, bits)) : bitfieldExtract(x, 0, bits);
  }
  if (function >= kClamp) {
    return floatBitsToUint(on_float(function, uintBitsToFloat(x), uintBitsToFloat(y), beta));
  }
  const uint left = step >= kSwapped ? y : x;
  const uint right = step >= kSwapped ? x : y;
  if (function > kOnIntegers) return uint(on_integers(function - kOnIntegers, int(left), int(right)));
  return on_floats(function, uintBitsToFloat(left), uintBitsToFloat(right));
}

// Takes the result at a row-major position through the steps, and stores it.
void finish(int index, uint x) {
  x = apply(step0, 0, x, index);
  x = apply(step1, 1, x, index);
  x = apply(step2, 2, x, index);
  x = apply(step3, 3, x, index);
  x = apply(step4, 4, x, index);
  x = apply(step5, 5, x, index);
  x = apply(step6, 6, x, index);
  x = apply(step7, 7, x, index);
  LOCATE(place, p.epilogue.grid, p.epilogue.result, index)
  store(place, x);
}

void finish(int index, float x) { finish(index, floatBitsToUint(x)); }
