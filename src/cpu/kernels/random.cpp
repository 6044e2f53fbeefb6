#include "cpu/kernels/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/half.h"

namespace russet::kernels {
namespace {

/// For x > 0: the series of 2 atanh((m - 1) / (m + 1)) for its mantissa m, good to 1e-13.
double portable_log(double x) {
  int exponent = 0;
  const double mantissa = std::frexp(x, &exponent);
  const double t = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int n = 25; n > 0; n -= 2) sum = sum * (t * t) + 1.0 / n;
  return 2 * t * sum + exponent * std::numbers::ln2;
}

/// For x <= 0: a power of two times Taylor's series for the rest, good to 1e-12.
double portable_exp(double x) {
  if (x < -700) return 0;
  const double exponent = std::round(x / std::numbers::ln2);
  const double rest = x - exponent * std::numbers::ln2;
  double sum = 1;
  for (int n = 10; n > 0; --n) sum = 1 + sum * (rest * (1.0 / n));
  return std::ldexp(sum, static_cast<int>(exponent));
}

}  // namespace

/// Steele, Lea and Flood's SplitMix64.
double Random::next() {
  state_ += 0x9E3779B97F4A7C15U;
  uint64_t bits = state_;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<double>((bits ^ (bits >> 31U)) >> 11U) * 0x1p-53;
}

void Random::bernoulli(float probability, std::span<float> y) {
  for (float& value : y) value = next() < probability ? 1 : 0;
}

void Random::uniform(float low, float high, bool to_half, std::span<float> y) {
  for (float& value : y) {
    value = static_cast<float>(low + next() * (static_cast<double>(high) - low));
    if (to_half) value = russet::round_to_half(value);
    if (value == high) value = low;
  }
}

/// Marsaglia's polar method, which gives two numbers for each point that falls in the unit circle.
void Random::normal(float mean, float deviation, std::span<float> y) {
  for (size_t i = 0; i < y.size();) {
    const double u = 2 * next() - 1;
    const double v = 2 * next() - 1;
    const double square = u * u + v * v;
    if (square >= 1 || square == 0) continue;
    const double scale = deviation * std::sqrt(-2 * portable_log(square) / square);
    y[i++] = static_cast<float>(mean + u * scale);
    if (i < y.size()) y[i++] = static_cast<float>(mean + v * scale);
  }
}

bool Random::categorical(std::span<const float> x, bool logits, double* scratch,
                         std::span<float> y) {
  const double largest = *std::max_element(x.begin(), x.end());
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double value = logits ? x[i] - largest : x[i];
    if (std::isnan(value) || (!logits && value < 0)) return false;
    total += logits ? portable_exp(value) : value;
    scratch[i] = total;
  }
  if (total == 0 || std::isinf(total)) return false;
  for (float& value : y) {
    const double* drawn = std::upper_bound(scratch, scratch + x.size() - 1, next() * total);
    value = static_cast<float>(drawn - scratch);
  }
  return true;
}

}  // namespace russet::kernels
