// Dot products with rows of 4-bit indices into fp16 or int8 tables, for AVX2. Its lookup of floats
// reaches only 8 entries and is slow, but one of bytes reaches 16. As a float, such a number fills
// three bytes, so those are looked up apart and then joined.

#include <array>

#include "cpu/kernels/unpack.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/nibble_dots.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2
namespace {

constexpr hn::Repartition<uint8_t, Tag<float>> kBytes;
using Bytes = hn::Vec<decltype(kBytes)>;
constexpr int64_t kEntries = 16;
/// The codes in a vector of bytes.
constexpr int64_t kStep = 8 * kLanes;
constexpr int64_t kNibblePrefetchBytes = 2048;

/// Interleaves two vectors in units of T, within each half. It gives the lower and the upper
/// result.
template <typename T>
HWY_INLINE std::array<Bytes, 2> zip(Bytes a, Bytes b) {
  const hn::Repartition<T, Tag<float>> d;
  return {hn::BitCast(kBytes, hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b))),
          hn::BitCast(kBytes, hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b)))};
}

class SplitTable {
 public:
  HWY_INLINE SplitTable(const Tensor& tables, int64_t index) {
    HWY_ALIGN float wide[kEntries];
    widen(tables, index * kEntries, kEntries, wide);
    alignas(16) static constexpr uint8_t kByPlace[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                       2, 6, 10, 14, 3, 7, 11, 15};
    Bytes fours[4];
    RUSSET_UNROLL for (int64_t i = 0; i < 4; ++i) {
      fours[i] = hn::TableLookupBytes(hn::BitCast(kBytes, hn::LoadDup128(kFloats, wide + 4 * i)),
                                      hn::LoadDup128(kBytes, kByPlace));
    }
    const auto first = zip<uint32_t>(fours[0], fours[1]);
    const auto second = zip<uint32_t>(fours[2], fours[3]);
    low_ = zip<uint64_t>(first[0], second[0])[1];
    middle_ = zip<uint64_t>(first[1], second[1])[0];
    high_ = zip<uint64_t>(first[1], second[1])[1];
  }

  /// Adds the products of the entries that `indices` name with as many inputs. Vector i of those is
  /// for the i-th four indices of each half.
  HWY_INLINE void add_products(Bytes indices, const float* inputs, Floats* sums) const {
    const auto lower = zip<uint8_t>(hn::Zero(kBytes), hn::TableLookupBytes(low_, indices));
    const auto upper =
        zip<uint8_t>(hn::TableLookupBytes(middle_, indices), hn::TableLookupBytes(high_, indices));
    RUSSET_UNROLL for (int i = 0; i < 4; ++i) {
      const Floats weights = hn::BitCast(kFloats, zip<uint16_t>(lower[i / 2], upper[i / 2])[i % 2]);
      sums[i] = hn::MulAdd(weights, load(inputs + i * kLanes), sums[i]);
    }
  }

 private:
  // One byte of every entry, in each half.
  Bytes low_;
  Bytes middle_;
  Bytes high_;
};

bool suits_nibbles(const Weights& weights) {
  const CodedWeight& weight = *weights.coded;
  return weights.dtype == DType::uint4 && weight.palette && weight.palette->tables->is_plain() &&
         bit_width(weight.palette->tables->codes.dtype()) <= 16 && weights.stride % kStep == 0 &&
         (!weight.scaling || (weights.row_coding->scales_per_row == 1 && !weight.scaling->offsets));
}

}  // namespace

bool dot_nibbles(const float* x, const Weights& weights, Span columns, float* sums) {
  if (!suits_nibbles(weights)) return false;
  // Each step's inputs for the low nibbles, and then those for the high.
  HWY_ALIGN float inputs[RowCoding::kMaxLength];
  for (int64_t k = 0; k < weights.stride; k += kStep) {
    for (int64_t i = 0; i < 2; ++i) {
      const float* from = x + k + 2 * i * kLanes;
      Floats near[] = {load(from), load(from + kLanes)};
      Floats far[] = {load(from + kStep / 2), load(from + kStep / 2 + kLanes)};
      deinterleave(near);
      deinterleave(far);
      for (int64_t odd = 0; odd < 2; ++odd) {
        float* to = inputs + k + odd * kStep / 2 + 2 * i * kLanes;
        store(hn::ConcatLowerLower(kFloats, far[odd], near[odd]), to);
        store(hn::ConcatUpperUpper(kFloats, far[odd], near[odd]), to + kLanes);
      }
    }
  }

  const CodedWeight& weight = *weights.coded;
  const RowCoding& coding = *weights.row_coding;
  const int64_t first = weights.first / weights.stride + columns.first;
  const auto* codes =
      reinterpret_cast<const uint8_t*>(weight.codes.bytes().data()) + first * weights.stride / 2;
  const Bytes nibble = hn::Set(kBytes, 15);
  for (int64_t row = 0; row < columns.count;) {
    const int64_t group = (first + row) / coding.rows_per_table;
    const SplitTable table(weight.palette->tables->codes, group);
    for (; row < std::min(columns.count, (group + 1) * coding.rows_per_table - first); ++row) {
      Floats dots[] = {splat(0), splat(0), splat(0), splat(0)};
      for (int64_t k = 0; k < weights.stride; k += kStep, codes += kStep / 2) {
        prefetch(reinterpret_cast<uintptr_t>(codes) + kNibblePrefetchBytes);
        const Bytes both = hn::LoadU(kBytes, codes);
        const auto shifted = hn::ShiftRight<4>(hn::BitCast(Tag<uint32_t>(), both));
        table.add_products(both & nibble, inputs + k, dots);
        table.add_products(hn::BitCast(kBytes, shifted) & nibble, inputs + k + kStep / 2, dots);
      }
      sums[row] = sum_of_lanes((dots[0] + dots[1]) + (dots[2] + dots[3]));
    }
  }
  if (!weight.scaling) return true;
  HWY_ALIGN float scales[kMaxGemvColumns];
  const int64_t first_scale = first / coding.rows_per_scale;
  widen(weight.scaling->scales, first_scale,
        (first + columns.count - 1) / coding.rows_per_scale + 1 - first_scale, scales);
  for (int64_t row = 0; row < columns.count; ++row) {
    sums[row] *= scales[(first + row) / coding.rows_per_scale - first_scale];
  }
  return true;
}
#else
bool dot_nibbles(const float* /*x*/, const Weights& /*weights*/, Span /*columns*/,
                 float* /*sums*/) {
  return false;
}
#endif

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
