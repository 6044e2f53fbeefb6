#include "cpu/kernels/unpack.h"

#include <algorithm>

#define HWY_TARGET_INCLUDE "cpu/kernels/unpack.cpp"
#include "cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

/// Splits whole vectors of bytes into nibbles, and returns how many nibbles that made.
int64_t split_nibbles(const uint8_t* bytes, int64_t count, uint8_t sign, uint8_t* out) {
  const hn::Full128<uint8_t> tag;
  const auto signs = hn::Set(tag, sign);
  int64_t i = 0;
  for (; i + 32 <= count; i += 32) {
    const auto pairs = hn::LoadU(tag, bytes + i / 2);
    const auto low = ((pairs & hn::Set(tag, 15)) ^ signs) - signs;
    const auto high = (hn::ShiftRight<4>(pairs) ^ signs) - signs;
    hn::StoreInterleaved2(low, high, tag, out + i);
  }
  return i;
}

void widen_bytes(const uint8_t* bytes, int64_t count, bool is_signed, float* out) {
  const Ints sign = hn::Set(kInts, is_signed ? 0x80 : 0);
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR {
    const Ints code = hn::PromoteTo(kInts, load(bytes + i, n));
    store(hn::ConvertTo(kFloats, (code ^ sign) - sign), out + i, n);
  });
}

void widen_halves(const Half* halves, int64_t count, float* out) {
  for_vectors(count, [&](int64_t i, auto n) HWY_ATTR { store(load(halves + i, n), out + i, n); });
}

HWY_INLINE void look_up_block(const uint8_t* codes, int64_t count, const float* table,
                              int64_t entries, float* out) {
  if (entries > 2 * kLanes) {  // Gather instructions are no faster than this.
    for (int64_t i = 0; i < count; ++i) out[i] = table[codes[i]];
    return;
  }
  const Floats low = load(table, std::min(entries, kLanes));
  const Floats high = entries > kLanes ? load(table + kLanes) : low;
  const Ints last_lane = hn::Set(kInts, kLanes - 1);
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
    const Ints code = hn::PromoteTo(kInts, load(codes + i, n));
    const auto lane = hn::IndicesFromVec(kFloats, code & last_lane);
    store(hn::IfThenElse(hn::RebindMask(kFloats, code > last_lane),
                         hn::TableLookupLanes(high, lane), hn::TableLookupLanes(low, lane)),
          out + i, n);
  });
}

void look_up(const uint8_t* codes, const BlockRun& run, const float* tables, int64_t entries,
             float* out) {
  run.for_blocks([&](int64_t block, int64_t begin, int64_t end) HWY_ATTR {
    look_up_block(codes + begin, end - begin, tables + block * entries, entries, out + begin);
  });
}

HWY_INLINE Floats shifted_and_scaled(Floats x, Floats offset, Floats scale, Rounding rounding) {
  const Floats product = (rounding.difference ? round_to_half(x - offset) : x - offset) * scale;
  return rounding.product ? round_to_half(product) : product;
}

void shift_and_scale(float* x, const BlockRun& run, const float* offsets, const float* scales,
                     Rounding rounding) {
  if (run.block_size == 1) {
    return for_vectors(run.count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
      store(shifted_and_scaled(load(x + i, n), load(offsets + i, n), load(scales + i, n), rounding),
            x + i, n);
    });
  }
  run.for_blocks([&](int64_t block, int64_t begin, int64_t end) HWY_ATTR {
    const Floats offset = splat(offsets[block]);
    const Floats scale = splat(scales[block]);
    for_vectors(end - begin, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
      store(shifted_and_scaled(load(x + begin + i, n), offset, scale, rounding), x + begin + i, n);
    });
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {
namespace {

HWY_EXPORT(split_nibbles);
HWY_EXPORT(widen_bytes);
HWY_EXPORT(widen_halves);
HWY_EXPORT(look_up);
HWY_EXPORT(shift_and_scale);

/// Unpacks whole groups of eight codes, each of which is `width` bytes, and returns their count.
int64_t split_groups(const uint8_t* bytes, int64_t count, int width, uint8_t* out) {
  const uint64_t mask = (1U << width) - 1;
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    uint64_t group = 0;
    for (int byte = 0; byte < width; ++byte) group |= uint64_t{*bytes++} << (8 * byte);
    for (int k = 0; k < 8; ++k, group >>= width) out[i + k] = static_cast<uint8_t>(group & mask);
  }
  return i;
}

}  // namespace

void unpack(const Tensor& codes, int64_t first, int64_t count, uint8_t* out) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(codes.bytes().data());
  const int width = bit_width(codes.dtype());
  if (width == 8) return static_cast<void>(std::copy_n(bytes + first, count, out));

  const uint8_t sign = codes.dtype() == DType::int4 ? 8 : 0;
  const auto unpack_one = [&](int64_t i) {
    const int64_t bit = (first + i) * width;
    const int64_t last_bit = bit + width - 1;
    const int window = (bytes[bit / 8] | (bytes[last_bit / 8] << 8)) >> (bit % 8);
    out[i] = static_cast<uint8_t>(((window & ((1 << width) - 1)) ^ sign) - sign);
  };
  int64_t i = 0;
  for (; i < count && (first + i) % 8 != 0; ++i) unpack_one(i);
  const uint8_t* aligned = bytes + (first + i) * width / 8;
  i += width == 4 ? HWY_DYNAMIC_DISPATCH(split_nibbles)(aligned, count - i, sign, out + i)
                  : split_groups(aligned, count - i, width, out + i);
  for (; i < count; ++i) unpack_one(i);
}

void widen(const Tensor& tensor, int64_t first, int64_t count, float* out) {
  if (tensor.dtype() == DType::fp32) {
    std::copy_n(tensor.values<float>().data() + first, count, out);
  } else if (tensor.dtype() == DType::fp16) {
    HWY_DYNAMIC_DISPATCH(widen_halves)(tensor.values<Half>().data() + first, count, out);
  } else {
    const bool is_signed = tensor.dtype() == DType::int4 || tensor.dtype() == DType::int8;
    uint8_t bytes[kUnpackRun];
    for (int64_t done = 0; done < count; done += kUnpackRun) {
      const int64_t run = std::min(count - done, kUnpackRun);
      unpack(tensor, first + done, run, bytes);
      HWY_DYNAMIC_DISPATCH(widen_bytes)(bytes, run, is_signed, out + done);
    }
  }
}

void look_up(const uint8_t* codes, const BlockRun& run, const float* tables, int64_t entries,
             float* out) {
  HWY_DYNAMIC_DISPATCH(look_up)(codes, run, tables, entries, out);
}

void shift_and_scale(float* x, const BlockRun& run, const float* offsets, const float* scales,
                     Rounding rounding) {
  HWY_DYNAMIC_DISPATCH(shift_and_scale)(x, run, offsets, scales, rounding);
}

}  // namespace russet::kernels
#endif
