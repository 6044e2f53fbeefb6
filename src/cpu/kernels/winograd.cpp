// Winograd's F(4 x 4, 3 x 3), at the points 0, 1, -1, 2, -2 and infinity. A patch of 6 x 6 inputs
// and a filter are each transformed into 36 values; those are multiplied position by position and
// summed over the channels, which makes 36 products; and 36 sums are transformed into 4 x 4
// outputs.
//
// On integers the transforms fit in 16 bits, and the result is exact. The sums wrap, and come out
// 576 = 9 * 64 times too large. 9 has an inverse modulo 2^32, so a result of 26 bits is recovered.

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

constexpr int kTaps = 3;
constexpr int64_t kSquare = int64_t{kTaps} * kTaps;
constexpr int kOut = 4;
constexpr int kIn = 6;
constexpr int kPositions = kIn * kIn;
/// A worker's block of patches and channels, sized for its L2 cache.
constexpr int64_t kPatches = 9 * kTileRows;
constexpr int64_t kBlockChannels = 1024 / kTileColumns < 32 ? 32 : 64;
/// Strides between the 36 positions, in floats. An extra cache line spreads them over the cache's
/// sets.
constexpr int64_t kLine = kCacheLine / sizeof(float);
constexpr int64_t kFilterStride = kBlockChannels * kTileColumns + kLine;
constexpr int64_t kSumStride = kPatches * kTileColumns + kLine;
constexpr int64_t kWorkerScratch = kPositions * (kFilterStride + kSumStride);

/// A vector of words, as the numbers that the transforms add up.
template <typename T>
using Numbers = hn::Vec<hn::Repartition<T, Tag<float>>>;

/// x + kFactor * y, for a power of two.
template <int kFactor, typename V>
HWY_INLINE V add_times(V x, V y) {
  if constexpr (std::is_same_v<V, Floats>) {
    return hn::MulAdd(splat(kFactor), y, x);
  } else if constexpr (kFactor < 0) {
    return x - hn::ShiftLeft<hwy::FloorLog2(-kFactor)>(y);
  } else {
    return x + hn::ShiftLeft<hwy::FloorLog2(kFactor)>(y);
  }
}

struct InputTransform {
  template <typename V>
  HWY_INLINE static void apply(const V (&d)[kIn], V (&v)[kIn]) {
    const V even_1 = add_times<-4>(d[4], d[2]);
    const V odd_1 = add_times<-4>(d[3], d[1]);
    const V even_2 = d[4] - d[2];
    const V odd_2 = d[3] - d[1];
    v[0] = add_times<4>(even_2, d[0] - d[2]);
    v[1] = even_1 + odd_1;
    v[2] = even_1 - odd_1;
    v[3] = add_times<2>(even_2, odd_2);
    v[4] = add_times<-2>(even_2, odd_2);
    v[5] = add_times<-4>(d[5] - d[3], odd_2);
  }
};

/// Its factors of 1/4, -1/6 and 1/24 are left to the output transform, which runs less often.
struct FilterTransform {
  template <typename V>
  HWY_INLINE static void apply(const V (&g)[kTaps], V (&u)[kIn]) {
    const V even_1 = g[0] + g[2];
    const V even_2 = add_times<4>(g[0], g[2]);
    u[0] = g[0];
    u[1] = even_1 + g[1];
    u[2] = even_1 - g[1];
    u[3] = add_times<2>(even_2, g[1]);
    u[4] = add_times<-2>(even_2, g[1]);
    u[5] = g[2];
  }
};

/// Gives 24 times the outputs.
struct OutputTransform {
  template <typename V>
  HWY_INLINE static void apply(const V (&m)[kIn], V (&y)[kOut]) {
    const V even_1 = m[1] + m[2];
    const V odd_1 = m[1] - m[2];
    const V even_2 = m[3] + m[4];
    const V odd_2 = m[3] - m[4];
    const V zero = hn::Zero(hn::DFromV<V>());
    y[0] = add_times<2>(add_times<4>(even_2, m[0] - even_1), m[0]);
    y[1] = add_times<-4>(odd_2 + odd_2, odd_1);
    y[2] = add_times<4>(zero, even_2 - even_1);
    y[3] = add_times<8>(add_times<-4>(zero, odd_1), add_times<2>(odd_2 + m[5], m[5]));
  }
};

HWY_INLINE Floats divide_by_576(Floats x) { return x * splat(1.0F / 576); }
HWY_INLINE Floats divide_by_576(Ints x) {
  constexpr int32_t kInverseOfNine = 0x38E38E39;
  return hn::BitCast(kFloats, hn::ShiftRight<6>(x * hn::Set(kInts, kInverseOfNine)));
}

/// Transforms the square of words that `read(row, column)` gives along both axes, as numbers of
/// type T, and hands the result to `write(row, column, numbers)`.
template <typename Transform, typename T, int kFrom, int kTo, typename Read, typename Write>
HWY_INLINE void transform(const Read& read, const Write& write) {
  Numbers<T> half_way[kFrom][kTo];
  Numbers<T> from[kFrom];
  Numbers<T> to[kTo];
  RUSSET_UNROLL for (int j = 0; j < kFrom; ++j) {
    RUSSET_UNROLL for (int i = 0; i < kFrom; ++i) {
      from[i] = hn::BitCast(hn::DFromV<Numbers<T>>(), read(i, j));
    }
    Transform::apply(from, half_way[j]);
  }
  RUSSET_UNROLL for (int i = 0; i < kTo; ++i) {
    RUSSET_UNROLL for (int j = 0; j < kFrom; ++j) from[j] = half_way[j][i];
    Transform::apply(from, to);
    RUSSET_UNROLL for (int j = 0; j < kTo; ++j) write(i, j, to[j]);
  }
}

/// The patches of all images, and where their transforms lie: as [channel blocks, positions,
/// patches, kBlockChannels], so that a product reads one stretch of memory. If they are many, each
/// worker holds only one block of them at a time, which then stays in the cache.
class Patches {
 public:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  explicit Patches(const Sliding& sliding)
      : across_(ceil_div(sliding.window[2].output, kOut)),
        down_(ceil_div(sliding.window[1].output, kOut)),
        count_(checked_mul(sliding.batch, across_ * down_)),
        blocks_(ceil_div(sliding.channels, kBlockChannels)) {}

  int64_t count() const { return count_; }
  bool are_many() const { return count_ >= 12 * kPatches; }
  /// In the output.
  Corner corner(int64_t patch) const {
    return {patch / across_ / down_, patch / across_ % down_ * kOut, patch % across_ * kOut};
  }
  int64_t position_stride() const {
    return (are_many() ? kPatches : count_) * kBlockChannels + kLine;
  }
  /// From the start of a patch.
  int64_t offset(int64_t channel) const {
    return channel / kBlockChannels * kPositions * position_stride() + channel % kBlockChannels;
  }
  int64_t size() const { return checked_mul(blocks_ * kPositions, position_stride()); }

 private:
  int64_t across_;
  int64_t down_;
  int64_t count_;
  int64_t blocks_;
};

template <typename T>
void transform_patch(const Sliding& sliding, const Patches& patches, int64_t patch, const float* x,
                     float* transformed) {
  const WindowAxis& height = sliding.window[1];
  const WindowAxis& width = sliding.window[2];
  const Patches::Corner corner = patches.corner(patch);
  const float* pixels[kIn][kIn];
  for (int i = 0; i < kIn; ++i) {
    for (int j = 0; j < kIn; ++j) {
      const int64_t row = height.source(corner.y, i);
      const int64_t column = width.source(corner.x, j);
      const bool inside = row >= 0 && row < height.input && column >= 0 && column < width.input;
      const int64_t pixel = (corner.image * height.input + row) * width.input + column;
      pixels[i][j] = inside ? x + pixel * sliding.channels : nullptr;
    }
  }
  const int64_t stride = patches.position_stride();
  for_vectors(sliding.channels, [&](int64_t c, auto lanes) RUSSET_LOOP_BODY {
    float* to = transformed + patches.offset(c);
    transform<InputTransform, T, kIn, kIn>(
        [&](int i, int j)
            HWY_ATTR { return pixels[i][j] != nullptr ? load(pixels[i][j] + c, lanes) : splat(0); },
        [&](int i, int j, auto v)
            HWY_ATTR { store(hn::BitCast(kFloats, v), to + (i * kIn + j) * stride); });
  });
}

/// Writes a panel for each position.
template <typename T>
void transform_filters(const Product& product, Span channels, Span filters, float* panels) {
  constexpr int64_t kAtOnce = kPackStep;
  HWY_ALIGN float taps[kAtOnce * kSquare * kTileColumns];
  for (int64_t first = 0; first < channels.count; first += kAtOnce) {
    const int64_t count = std::min(kAtOnce, channels.count - first);
    pack(product.weights, product.arithmetic, {(channels.first + first) * kSquare, count * kSquare},
         filters, taps);
    for (int64_t c = 0; c < count; ++c) {
      for (int64_t f = 0; f < filters.count; f += kLanes) {
        const float* from = taps + c * kSquare * kTileColumns + f;
        float* to = panels + (first + c) * kTileColumns + f;
        transform<FilterTransform, T, kTaps, kIn>(
            [&](int i, int j) HWY_ATTR { return load(from + (i * kTaps + j) * kTileColumns); },
            [&](int i, int j, auto v)
                HWY_ATTR { store(hn::BitCast(kFloats, v), to + (i * kIn + j) * kFilterStride); });
      }
    }
  }
}

/// Leaves in `sums` the 36 products of up to kPatches by kTileColumns filters.
void multiply_positions(const Product& product, const Patches& patches, int64_t count,
                        const float* transformed, Span filters, float* panels, float* sums) {
  HWY_ALIGN const float zeros[kTileColumns] = {};
  int64_t offsets[kBlockChannels];
  std::iota(offsets, offsets + kBlockChannels, 0);
  const int64_t channels = product.depth / kSquare;
  for (int64_t c = 0; c < channels; c += kBlockChannels) {
    const Span part = {c, std::min(kBlockChannels, channels - c)};
    (product.arithmetic == Arithmetic::floats
         ? transform_filters<float>
         : transform_filters<int16_t>)(product, part, filters, panels);
    const bool is_last = c + kBlockChannels >= channels;
    Prefetcher prefetcher(product.weights, product.arithmetic,
                          {is_last ? 0 : (c + kBlockChannels) * kSquare, part.count * kSquare},
                          {filters.first + (is_last ? filters.count : 0), filters.count},
                          kPositions * ceil_div(count, kTileRows));
    Tiles tiles = {.row_offsets = {kBlockChannels},
                   .rows = {0, count},
                   .depth_offsets = offsets,
                   .depth = part.count,
                   .columns = filters,
                   .initial_stride = c == 0 ? 0 : kTileColumns,
                   .stride = kTileColumns,
                   .prefetcher = &prefetcher};
    for (int position = 0; position < kPositions; ++position) {
      tiles.inputs = transformed + patches.offset(c) + position * patches.position_stride();
      tiles.panels = panels + position * kFilterStride;
      tiles.sums = sums + position * kSumStride;
      tiles.initial_sums = c == 0 ? zeros : tiles.sums;
      multiply_tiles(product.arithmetic, tiles);
    }
  }
}

/// Transforms the sums of a block of patches, and sends their outputs through the epilogue.
template <typename T>
void write_patches(const Product& product, const Window& window, const Patches& patches, Span block,
                   Span filters, const float* sums) {
  const EpilogueKernel epilogue_kernel(product.epilogue);
  HWY_ALIGN int32_t starts[kTileColumns] = {};
  if (product.starts != nullptr) std::copy_n(product.starts + filters.first, filters.count, starts);
  const int64_t height = window[1].output;
  const int64_t width = window[2].output;
  // Neighbours in a row of patches make longer rows of pixels, which the epilogue is faster on.
  constexpr int64_t kRun = 6;
  HWY_ALIGN float outputs[kOut][kRun * kOut][kTileColumns];
  for (int64_t done = 0; done < block.count;) {
    const Patches::Corner corner = patches.corner(block.first + done);
    const int64_t pixels = std::min(width - corner.x, std::min(kRun, block.count - done) * kOut);
    for (int64_t x = 0; x < pixels; x += kOut, ++done, sums += kTileColumns) {
      for (int64_t f = 0; f < filters.count; f += kLanes) {
        transform<OutputTransform, T, kIn, kOut>(
            [&](int i, int j) HWY_ATTR { return load(sums + (i * kIn + j) * kSumStride + f); },
            [&](int i, int j, auto v) HWY_ATTR {
              Floats sum = divide_by_576(v);
              if constexpr (std::is_integral_v<T>) {
                sum = hn::BitCast(kFloats, hn::BitCast(kInts, sum) + load(starts + f));
              }
              store(sum, outputs[i][x + j] + f);
            });
      }
    }
    for (int64_t i = 0; i < std::min<int64_t>(kOut, height - corner.y); ++i) {
      const int64_t pixel = (corner.image * height + corner.y + i) * width + corner.x;
      apply_epilogue(epilogue_kernel, {pixel, pixels}, filters, outputs[i][0], kTileColumns);
    }
  }
}

}  // namespace

int64_t winograd_scratch(const Sliding& sliding, int threads) {
  const Patches patches(sliding);
  return checked_add(checked_mul(patches.size(), patches.are_many() ? threads : 1),
                     threads * kWorkerScratch);
}

void convolve_winograd(const Sliding& sliding, const Product& product, float* scratch,
                       ThreadPool& pool) {
  const Patches patches(sliding);
  const bool has_floats = product.arithmetic == Arithmetic::floats;
  const auto transform_block = [&](Span block, float* to) HWY_ATTR {
    const auto* x = static_cast<const float*>(product.inputs.data);
    for (int64_t i = 0; i < block.count; ++i) {
      (has_floats ? transform_patch<float> : transform_patch<int16_t>)(sliding, patches,
                                                                       block.first + i, x,
                                                                       to + i * kBlockChannels);
    }
  };
  const auto finish_block = [&](Span block, const float* transformed, int64_t panel,
                                int worker) HWY_ATTR {
    const Span filters = part_of(product.columns, kTileColumns, panel);
    float* panels = scratch + worker * kWorkerScratch;
    float* sums = panels + kPositions * kFilterStride;
    multiply_positions(product, patches, block.count, transformed, filters, panels, sums);
    (has_floats ? write_patches<float> : write_patches<int32_t>)(product, sliding.window, patches,
                                                                 block, filters, sums);
  };

  float* const held = scratch + pool.size() * kWorkerScratch;
  const int64_t across = ceil_div(product.columns, kTileColumns);
  if (patches.are_many()) {
    const int64_t step = rows_per_block(patches.count(), kPatches, 1, pool.size());
    return pool.run(ceil_div(patches.count(), step), [&](int64_t task, int worker) HWY_ATTR {
      const Span block = part_of(patches.count(), step, task);
      float* own = held + worker * patches.size();
      transform_block(block, own);
      for (int64_t panel = 0; panel < across; ++panel) finish_block(block, own, panel, worker);
    });
  }
  pool.split(patches.count(), 1, [&](int64_t begin, int64_t end) HWY_ATTR {
    transform_block({begin, end - begin}, held + begin * kBlockChannels);
  });
  const int64_t step = rows_per_block(patches.count(), kPatches, across, pool.size());
  pool.run(ceil_div(patches.count(), step) * across, [&](int64_t task, int worker) HWY_ATTR {
    const Span block = part_of(patches.count(), step, task / across);
    finish_block(block, held + block.first * kBlockChannels, task % across, worker);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(winograd_scratch);
HWY_EXPORT(convolve_winograd);

bool suits_winograd(const Sliding& sliding, int64_t filters) {
  const auto& [depth, height, width] = sliding.window;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 6;
  };
  return padded_size(depth) == 1 && is_plain(height) && is_plain(width) && sliding.channels >= 16 &&
         filters >= 16;
}

int64_t winograd_scratch(const Sliding& sliding, int threads) {
  return HWY_DYNAMIC_DISPATCH(winograd_scratch)(sliding, threads);
}

void convolve_winograd(const Sliding& sliding, const Product& product, float* scratch,
                       ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_winograd)(sliding, product, scratch, pool);
}

}  // namespace russet::kernels
#endif
