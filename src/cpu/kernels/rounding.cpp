#include "cpu/kernels/rounding.h"

#include <algorithm>
#include <numeric>

#define HWY_TARGET_INCLUDE "cpu/kernels/rounding.cpp"
#include "cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

void add_rounding_errors(std::span<const float> x, std::span<const float> scales, float lowest,
                         float highest, double* errors) {
  for (const float scale : scales) {
    const Floats inverse = splat(1 / scale);
    Floats sum = splat(0);
    for_vectors(std::ssize(x), [&](int64_t i, auto n) HWY_ATTR {
      const Floats steps = load(x.data() + i, n) * inverse;
      const Floats error =
          steps - hn::Min(hn::Max(hn::Round(steps), splat(lowest)), splat(highest));
      sum = hn::MulAdd(error, error, sum);
    });
    *errors++ += static_cast<double>(sum_of_lanes(sum)) * scale * scale;
  }
}

void find_nearest(std::span<const float> x, std::span<const float> table, uint8_t* indices) {
  float starts[256] = {};
  for (size_t i = 1; i < table.size(); ++i) {
    // Between neighbouring floats, the midpoint must not round up to the greater.
    const float middle = std::midpoint(table[i - 1], table[i]);
    starts[i] = middle < table[i] ? middle : table[i - 1];
  }
  for_vectors(std::ssize(x), [&](int64_t i, auto n) HWY_ATTR {
    const Floats values = load(x.data() + i, n);
    Ints found = hn::Zero(kInts);
    for (auto step = static_cast<int32_t>(table.size() / 2); step > 0; step /= 2) {
      const Ints next = found + hn::Set(kInts, step);
      const auto beyond = values > hn::GatherIndex(kFloats, starts, next);
      found = hn::IfThenElse(hn::RebindMask(kInts, beyond), next, found);
    }
    store(hn::DemoteTo(Tag<uint8_t>(), found), indices + i, n);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(add_rounding_errors);
void add_rounding_errors(std::span<const float> x, std::span<const float> scales, float lowest,
                         float highest, double* errors) {
  HWY_DYNAMIC_DISPATCH(add_rounding_errors)(x, scales, lowest, highest, errors);
}

HWY_EXPORT(find_nearest);
void find_nearest(std::span<const float> x, std::span<const float> table, uint8_t* indices) {
  HWY_DYNAMIC_DISPATCH(find_nearest)(x, table, indices);
}

void pack_codes(std::span<const uint8_t> codes, int bits, uint8_t* stream) {
  const uint64_t mask = (1U << bits) - 1;
  // Eight codes fill whole bytes.
  for (size_t first = 0; first < codes.size(); first += 8) {
    const int count = static_cast<int>(std::min<size_t>(8, codes.size() - first));
    uint64_t word = 0;
    for (int i = 0; i < count; ++i) word |= (codes[first + i] & mask) << (i * bits);
    for (int bit = 0; bit < count * bits; bit += 8) *stream++ = static_cast<uint8_t>(word >> bit);
  }
}

}  // namespace russet::kernels
#endif
