// Dot products of one input with rows of packed codes, which are never decoded to memory.
//
// Each lane of a vector holds several neighbouring codes, and turns to them one by one. The input
// is reordered to match, once for all rows, so no weight moves between lanes. A lane's codes share
// a block, so their scale and offset are applied to their sum.

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/kernels/unpack.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/code_dots.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

using Words = hn::Vec<Tag<uint32_t>>;
constexpr Tag<uint32_t> kWords;
constexpr int64_t kVectorBytes = kLanes * 4;

/// Rows that are multiplied side by side, sharing each load of the input.
constexpr int kRowsAtOnce = 4;
/// The most rows whose scales and tables are widened together, and the room for either.
constexpr int64_t kBatchRows = 64;
constexpr int64_t kBatchFloats = kRowsAtOnce * RowCoding::kMaxScales;
constexpr int64_t kCodePrefetchBytes = 4096;

/// Gives each lane the next kBytes. It reads a whole vector, and a lane's other bytes are
/// arbitrary.
template <int kBytes>
HWY_INLINE Words load_lanes(const uint8_t* from) {
  const hn::Repartition<uint8_t, Tag<uint32_t>> bytes;
  if constexpr (kBytes == 1) {
    return hn::PromoteTo(kWords, load(from));
  } else if constexpr (kBytes == 2) {
    const hn::Repartition<uint8_t, Tag<uint16_t>> half;
    return hn::PromoteTo(kWords, hn::BitCast(Tag<uint16_t>(), hn::LoadU(half, from)));
  } else if constexpr (kBytes == 3) {
    static constexpr int32_t kThreeOfFour[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
    alignas(16) static constexpr uint8_t kSpread[] = {0, 1, 2, 2, 3, 4,  5,  5,
                                                      6, 7, 8, 8, 9, 10, 11, 11};
    const Words blocks =
        hn::TableLookupLanes(load_lanes<4>(from), hn::SetTableIndices(kWords, kThreeOfFour));
    return hn::BitCast(
        kWords, hn::TableLookupBytes(hn::BitCast(bytes, blocks), hn::LoadDup128(bytes, kSpread)));
  } else {
    return hn::BitCast(kWords, hn::LoadU(bytes, from));
  }
}

/// The lanes of `table` that the low bits of `indices` name.
HWY_INLINE Floats permute(Floats table, Words indices) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::TableLookupLanes(table, {indices.raw});  // The instruction ignores the other bits.
#else
  return hn::TableLookupLanes(table,
                              hn::IndicesFromVec(kFloats, indices & hn::Set(kWords, kLanes - 1)));
#endif
}

/// The entries of a table that the low kBits of `codes` name. At least a vector of it is read.
template <int kBits>
HWY_INLINE Floats entries_at(const float* table, Words codes) {
  constexpr int64_t kEntries = int64_t{1} << kBits;
  if constexpr (kEntries < kLanes) {
    return permute(permute(load(table), hn::Iota(kWords, 0) & hn::Set(kWords, kEntries - 1)),
                   codes);
  } else if constexpr (kEntries == kLanes) {
    return permute(load(table), codes);
#if HWY_TARGET == HWY_AVX3
  } else if constexpr (kEntries == 2 * kLanes) {
    return {_mm512_permutex2var_ps(load(table).raw, codes.raw, load(table + kLanes).raw)};
#endif
  } else if constexpr (kEntries <= (HWY_TARGET == HWY_AVX3 ? 16 : 4) * kLanes) {
    Ints top = hn::BitCast(kInts, hn::ShiftLeft<32 - kBits>(codes));
    // Highway 1.0 assumes a blend instruction, which SSSE3 lacks.
    if constexpr (HWY_TARGET == HWY_SSSE3) top = hn::BroadcastSignBit(top);
    return hn::IfNegativeThenElse(hn::BitCast(kFloats, top),
                                  entries_at<kBits - 1>(table + kEntries / 2, codes),
                                  entries_at<kBits - 1>(table, codes));
  } else {
    return hn::GatherIndex(kFloats, table,
                           hn::BitCast(kInts, codes & hn::Set(kWords, kEntries - 1)));
  }
}

// A kind of code gives number(words, i, table): place(i) times what a lane's i-th code stands for.

template <int kWidth>
struct PaletteCodes {
  static constexpr int kBits = kWidth;
  static constexpr bool kAreIntegers = false;

  static constexpr float place(int /*i*/) { return 1; }
  HWY_INLINE static Floats number(Words words, int i, const float* table) {
    return entries_at<kBits>(table, hn::ShiftRightSame(words, i * kBits));
  }
};

/// Unsigned integers, which are masked out where they lie.
template <int kWidth>
struct IntegerCodes {
  static constexpr int kBits = kWidth;
  static constexpr bool kAreIntegers = true;
  static constexpr int kLast = 32 / kBits - 1;

  static constexpr float place(int i) {
    return i < kLast ? static_cast<float>(1U << (i * kBits)) : 1;
  }
  HWY_INLINE static Floats number(Words words, int i, const float* /*table*/) {
    const Words code = i < kLast ? words & hn::Set(kWords, ((1U << kBits) - 1) << (i * kBits))
                                 : hn::ShiftRight<32 - kBits>(words);
    return hn::ConvertTo(kFloats, hn::BitCast(kInts, code));
  }
};

/// Writes the sum of the lanes of each of `count` vectors, always in the same order. There must be
/// room for a multiple of kLanes vectors.
void store_lane_sums(float* vectors, int64_t count, float* sums) {
  std::fill(vectors + count * kLanes, vectors + round_up(count, kLanes) * kLanes, 0.0F);
  for_vectors(count, [&](int64_t first, auto lanes) HWY_ATTR {
    Floats v[kLanes];
    RUSSET_UNROLL for (int i = 0; i < kLanes; ++i) v[i] = load(vectors + (first + i) * kLanes);
    store(sum_lanes_of_each(v), sums + first, lanes);
  });
}

/// The tables, scales and offsets of some neighbouring rows, as floats.
class RowBatch {
 public:
  explicit RowBatch(const Weights& weights)
      : weight_(*weights.coded), coding_(*weights.row_coding) {}

  /// How many rows fit.
  int64_t capacity() const {
    const int64_t per_row = std::max(coding_.scales_per_row, weight_.palette ? entries() : 1);
    return std::min(kBatchRows, kBatchFloats / per_row / kRowsAtOnce * kRowsAtOnce);
  }

  /// Rows are counted from the start of the weight. Those after the last repeat it.
  void read(Span rows) {
    if (weight_.palette) {
      const Span span = locate(rows, coding_.rows_per_table, entries(), table_starts);
      if (span.first != held_tables_.first || span.count > held_tables_.count) {
        decode(*weight_.palette->tables, span.first, span.count, tables);
        store(splat(0), tables + span.count);
        held_tables_ = span;
      }
    }
    if (!weight_.scaling) return;
    const Span span = locate(rows, coding_.rows_per_scale, coding_.scales_per_row, block_starts);
    read_blocks(weight_.scaling->scales, span, scales);
    if (weight_.scaling->offsets) read_blocks(*weight_.scaling->offsets, span, offsets);
  }

  // A vector may be loaded from any element that is in use.
  HWY_ALIGN float tables[kBatchFloats + kLanes];
  HWY_ALIGN float scales[kBatchFloats + kLanes];
  HWY_ALIGN float offsets[kBatchFloats + kLanes];
  /// Where each row's numbers are in those.
  int32_t table_starts[kBatchRows] = {};
  int32_t block_starts[kBatchRows] = {};

 private:
  int64_t entries() const { return int64_t{1} << bit_width(weight_.codes.dtype()); }

  /// The numbers that some rows need, if each group of rows has `size` of its own.
  static Span locate(Span rows, int64_t rows_per_group, int64_t size, int32_t* starts) {
    int64_t start = 0;
    int64_t left = rows_per_group - rows.first % rows_per_group;
    for (int64_t r = 0; r < rows.count; ++r, --left) {
      if (left == 0) {
        start += size;
        left = rows_per_group;
      }
      starts[r] = static_cast<int32_t>(start);
    }
    std::fill(starts + rows.count, starts + kBatchRows, static_cast<int32_t>(start));
    return {rows.first / rows_per_group * size, start + size};
  }

  static void read_blocks(const Tensor& stored, Span span, float* to) {
    widen(stored, span.first, span.count, to);
    store(splat(0), to + span.count);
  }

  const CodedWeight& weight_;
  const RowCoding coding_;
  Span held_tables_ = {0, 0};
};

template <typename Codes>
class CodeDots {
 public:
  CodeDots(const float* x, const Weights& weights)
      : weights_(weights),
        words_(weights.stride / kCodes),
        is_signed_(weights.dtype == DType::int4 || weights.dtype == DType::int8) {
    const int64_t words_per_block = words_ / weights.row_coding->scales_per_row;
    for (int64_t word = 0; word < words_; word += kLanes) {
      Floats v[kCodes];
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) {
        const int64_t at = std::min(word * kCodes + i * kLanes, weights.stride);
        v[i] = load(x + at, std::min(kLanes, weights.stride - at));
      }
      deinterleave(v);
      Floats total = splat(0);
      RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) {
        total += v[i];
        store(v[i] * splat(1 / Codes::place(i)), inputs_ + word * kCodes + i * kLanes);
      }
      store(total, totals_ + word);

      // Numbers this small are divided exactly enough.
      const Floats middles = hn::Min(hn::Iota(kFloats, word), splat(words_ - 1)) + splat(0.5F);
      const Ints blocks = hn::ConvertTo(kInts, middles / splat(words_per_block));
      first_blocks_[word / kLanes] = hn::GetLane(blocks);
      store(blocks - hn::Set(kInts, hn::GetLane(blocks)), lane_blocks_ + word);
    }
  }

  void multiply(Span columns, float* sums) const {
    RowBatch batch(weights_);
    const int64_t first = weights_.first / weights_.stride + columns.first;
    const int64_t capacity = batch.capacity();
    for (int64_t done = 0; done < columns.count; done += capacity) {
      const Span rows = {first + done, std::min(capacity, columns.count - done)};
      batch.read(rows);
      multiply_batch(batch, rows, sums + done);
    }
  }

 private:
  static constexpr int kCodes = RowCoding::codes_per_lane(Codes::kBits);
  static constexpr int kLaneBytes = kCodes * Codes::kBits / 8;

  HWY_NOINLINE void multiply_batch(const RowBatch& batch, Span rows, float* sums) const {
    const CodedWeight& weight = *weights_.coded;
    const std::span<const std::byte> all = weight.codes.bytes();
    const auto* const codes = reinterpret_cast<const uint8_t*>(all.data());
    const int64_t row_bytes = words_ * kLaneBytes;
    const bool is_scaled = Codes::kAreIntegers || weight.scaling;
    const bool has_offsets = Codes::kAreIntegers && weight.scaling->offsets;
    // Flipping its top bit makes a signed code unsigned, and greater by half the range.
    const Words flip = hn::Set(kWords, !is_signed_         ? 0U
                                       : Codes::kBits == 4 ? 0x88888888U
                                                           : 0x80808080U);
    const Floats shift = splat(is_signed_ ? -(1 << (Codes::kBits - 1)) : 0);
    uintptr_t next_scales = 0;
    int64_t scale_bytes = 0;
    if (is_scaled && weights_.row_coding->rows_per_scale == 1) {
      const Tensor& scales = weight.scaling->scales;
      scale_bytes = weights_.row_coding->scales_per_row * bit_width(scales.dtype()) / 8;
      next_scales = reinterpret_cast<uintptr_t>(scales.bytes().data()) +
                    (rows.first + rows.count) * scale_bytes;
    }
    const int64_t scale_step = ceil_div(kRowsAtOnce * scale_bytes, ceil_div(words_, kLanes));

    HWY_ALIGN float lane_sums[kBatchRows * kLanes];
    for (int64_t r = 0; r < rows.count; r += kRowsAtOnce) {
      const uint8_t* starts[kRowsAtOnce];
      Floats dots[kRowsAtOnce];
      RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s) {
        starts[s] = codes + (rows.first + std::min(r + s, rows.count - 1)) * row_bytes;
        dots[s] = splat(0);
      }
      const bool nears_end =
          starts[kRowsAtOnce - 1] - codes + row_bytes + kVectorBytes > std::ssize(all);
      uintptr_t ahead =
          reinterpret_cast<uintptr_t>(starts[0]) + kRowsAtOnce * row_bytes + kCodePrefetchBytes;

      for (int64_t word = 0; word < words_; word += kLanes) {
        Words words[kRowsAtOnce];
        Floats parts[kRowsAtOnce];
        const Floats total = load(totals_ + word);
        RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s) {
          const uint8_t* from = starts[s] + word * kLaneBytes;
          uint8_t padded[kVectorBytes];
          if (HWY_UNLIKELY(nears_end)) from = pad(from, row_bytes - word * kLaneBytes, padded);
          words[s] = load_lanes<kLaneBytes>(from);
          if constexpr (Codes::kAreIntegers) words[s] ^= flip;
          parts[s] = Codes::kAreIntegers ? total * shift : splat(0);
        }
        constexpr int64_t kStepBytes = kRowsAtOnce * kLanes * kLaneBytes;
        RUSSET_UNROLL for (int i = 0; i < kStepBytes; i += kCacheLine) prefetch(ahead + i);
        ahead += kStepBytes;

        RUSSET_UNROLL for (int i = 0; i < kCodes; ++i) {
          const Floats input = keep_in_register(load(inputs_ + word * kCodes + i * kLanes));
          RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s) {
            const float* table = batch.tables + batch.table_starts[r + s];
            parts[s] = hn::MulAdd(Codes::number(words[s], i, table), input, parts[s]);
          }
        }
        // Spare lanes have zeros for inputs, but may have picked an infinity from a table.
        if (!Codes::kAreIntegers && word + kLanes > words_) {
          const auto used = hn::FirstN(kFloats, words_ - word);
          RUSSET_UNROLL for (auto& part : parts) part = hn::IfThenElseZero(used, part);
        }
        if (!is_scaled) {
          RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s) dots[s] += parts[s];
          continue;
        }
        prefetch(next_scales);
        next_scales += scale_step;
        const Words blocks = hn::BitCast(kWords, load(lane_blocks_ + word));
        RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s) {
          const int64_t at = batch.block_starts[r + s] + first_blocks_[word / kLanes];
          if (has_offsets)
            parts[s] = hn::NegMulAdd(permute(load(batch.offsets + at), blocks), total, parts[s]);
          dots[s] = hn::MulAdd(parts[s], permute(load(batch.scales + at), blocks), dots[s]);
        }
      }
      RUSSET_UNROLL for (int s = 0; s < kRowsAtOnce; ++s)
          store(dots[s], lane_sums + (r + s) * kLanes);
    }
    store_lane_sums(lane_sums, rows.count, sums);
  }

  /// Copies what is left of a row, so that a whole vector can be loaded.
  HWY_INLINE static const uint8_t* pad(const uint8_t* from, int64_t count, uint8_t* padded) {
    for (int64_t i = 0; i < kVectorBytes; ++i) padded[i] = i < count ? from[i] : 0;
    return padded;
  }

  static constexpr int64_t kMaxWords = RowCoding::kMaxLength / kCodes;

  const Weights& weights_;
  /// How many lanes a row fills.
  const int64_t words_;
  const bool is_signed_;
  HWY_ALIGN float inputs_[RowCoding::kMaxLength];
  /// For each lane, the sum of the inputs that it multiplies.
  HWY_ALIGN float totals_[kMaxWords];
  /// Each vector's first block, and each lane's block counted from that.
  int32_t first_blocks_[kMaxWords / kLanes];
  HWY_ALIGN int32_t lane_blocks_[kMaxWords];
};

template <typename Codes>
HWY_NOINLINE void dot_as(const float* x, const Weights& weights, Span columns, float* sums) {
  CodeDots<Codes>(x, weights).multiply(columns, sums);
}

}  // namespace

void dot_codes(const float* x, const Weights& weights, Span columns, float* sums) {
  if (dot_nibbles(x, weights, columns, sums)) return;
  const int bits = bit_width(weights.dtype);
  if (!weights.coded->palette) {
    return (bits == 4 ? dot_as<IntegerCodes<4>> : dot_as<IntegerCodes<8>>)(x, weights, columns,
                                                                           sums);
  }
  switch (bits) {
    case 1: return dot_as<PaletteCodes<1>>(x, weights, columns, sums);
    case 2: return dot_as<PaletteCodes<2>>(x, weights, columns, sums);
    case 3: return dot_as<PaletteCodes<3>>(x, weights, columns, sums);
    case 4: return dot_as<PaletteCodes<4>>(x, weights, columns, sums);
    case 6: return dot_as<PaletteCodes<6>>(x, weights, columns, sums);
    default: return dot_as<PaletteCodes<8>>(x, weights, columns, sums);
  }
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
