// Winograd's F(4 x 4, 3 x 3), at the points 0, 1, -1, 2, -2 and infinity. A patch of 6 x 6 inputs
// and a filter are each transformed into 36 values; those are multiplied position by position and
// summed over the channels, which makes 36 products; and 36 sums are transformed into 4 x 4
// outputs.

#include <algorithm>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

constexpr int kTaps = 3;
constexpr int kOut = 4;
constexpr int kIn = 6;
constexpr int kPositions = kIn * kIn;
/// A worker's block of patches and channels, sized for its L2 cache.
constexpr int64_t kPatches = 9 * kTileRows;
constexpr int64_t kChannels = 32;
/// Strides between the 36 positions, in floats. An extra cache line spreads them over the cache's
/// sets.
constexpr int64_t kLine = kCacheLine / sizeof(float);
constexpr int64_t kFilterStride = kChannels * kTileColumns + kLine;
constexpr int64_t kSumStride = kPatches * kTileColumns + kLine;
constexpr int64_t kWorkerScratch = kPositions * (kFilterStride + kSumStride);

struct InputTransform {
  HWY_INLINE static void apply(const Floats (&d)[kIn], Floats (&v)[kIn]) {
    const Floats four = splat(4);
    const Floats even_1 = hn::NegMulAdd(four, d[2], d[4]);
    const Floats odd_1 = hn::NegMulAdd(four, d[1], d[3]);
    const Floats even_2 = d[4] - d[2];
    const Floats odd_2 = d[3] - d[1];
    v[0] = hn::MulAdd(four, d[0] - d[2], even_2);
    v[1] = even_1 + odd_1;
    v[2] = even_1 - odd_1;
    v[3] = hn::MulAdd(splat(2), odd_2, even_2);
    v[4] = hn::NegMulAdd(splat(2), odd_2, even_2);
    v[5] = hn::NegMulAdd(four, odd_2, d[5] - d[3]);
  }
};

/// Its factors of 1/4, -1/6 and 1/24 are left to the output transform, which runs less often.
struct FilterTransform {
  HWY_INLINE static void apply(const Floats (&g)[kTaps], Floats (&u)[kIn]) {
    const Floats even_1 = g[0] + g[2];
    const Floats even_2 = hn::MulAdd(splat(4), g[2], g[0]);
    u[0] = g[0];
    u[1] = even_1 + g[1];
    u[2] = even_1 - g[1];
    u[3] = hn::MulAdd(splat(2), g[1], even_2);
    u[4] = hn::NegMulAdd(splat(2), g[1], even_2);
    u[5] = g[2];
  }
};

struct OutputTransform {
  HWY_INLINE static void apply(const Floats (&m)[kIn], Floats (&y)[kOut]) {
    const Floats even_1 = (m[1] + m[2]) * splat(-1.0F / 6);
    const Floats odd_1 = (m[1] - m[2]) * splat(-1.0F / 6);
    const Floats even_2 = m[3] + m[4];
    const Floats odd_2 = m[3] - m[4];
    y[0] = hn::MulAdd(splat(1.0F / 24), even_2, hn::MulAdd(splat(0.25F), m[0], even_1));
    y[1] = hn::MulAdd(splat(1.0F / 12), odd_2, odd_1);
    y[2] = hn::MulAdd(splat(1.0F / 6), even_2, even_1);
    y[3] = hn::MulAdd(splat(1.0F / 3), odd_2, odd_1 + m[5]);
  }
};

/// Transforms the square that `read(row, column)` gives along both axes, and hands the result to
/// `write(row, column, vector)`.
template <typename Transform, int kFrom, int kTo, typename Read, typename Write>
HWY_INLINE void transform(const Read& read, const Write& write) {
  Floats half_way[kFrom][kTo];
  Floats from[kFrom];
  Floats to[kTo];
  RUSSET_UNROLL for (int j = 0; j < kFrom; ++j) {
    RUSSET_UNROLL for (int i = 0; i < kFrom; ++i) from[i] = read(i, j);
    Transform::apply(from, half_way[j]);
  }
  RUSSET_UNROLL for (int i = 0; i < kTo; ++i) {
    RUSSET_UNROLL for (int j = 0; j < kFrom; ++j) from[j] = half_way[j][i];
    Transform::apply(from, to);
    RUSSET_UNROLL for (int j = 0; j < kTo; ++j) write(i, j, to[j]);
  }
}

/// The patches of all images, and where their transforms lie: as [channel blocks, positions,
/// patches, kChannels], so that a product reads one stretch of memory.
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
        blocks_(ceil_div(sliding.channels, kChannels)) {}

  int64_t count() const { return count_; }
  /// In the output.
  Corner corner(int64_t patch) const {
    return {patch / across_ / down_, patch / across_ % down_ * kOut, patch % across_ * kOut};
  }
  int64_t position_stride() const { return count_ * kChannels + kLine; }
  int64_t offset(int64_t patch, int64_t channel) const {
    return channel / kChannels * kPositions * position_stride() + patch * kChannels +
           channel % kChannels;
  }
  int64_t size() const { return checked_mul(blocks_ * kPositions, position_stride()); }

 private:
  int64_t across_;
  int64_t down_;
  int64_t count_;
  int64_t blocks_;
};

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
  for (int64_t c = 0; c < sliding.channels; c += kLanes) {
    const int64_t lanes = std::min(kLanes, sliding.channels - c);
    float* to = transformed + patches.offset(patch, c);
    transform<InputTransform, kIn, kIn>(
        [&](int i, int j)
            HWY_ATTR { return pixels[i][j] != nullptr ? load(pixels[i][j] + c, lanes) : splat(0); },
        [&](int i, int j, Floats v) HWY_ATTR {
          float* position = to + (i * kIn + j) * stride;
          prefetch(reinterpret_cast<uintptr_t>(position + kChannels));  // For the next patch.
          store(v, position);
        });
  }
}

/// Writes a panel for each position.
void transform_filters(const Weights& weights, Span channels, Span filters, float* panels) {
  constexpr int64_t kSquare = int64_t{kTaps} * kTaps;
  HWY_ALIGN float taps[kChannels * kSquare * kLanes];
  for (int64_t f = 0; f < filters.count; f += kLanes) {
    pack(weights, Arithmetic::floats, {channels.first * kSquare, channels.count * kSquare},
         {filters.first + f, std::min(kLanes, filters.count - f)}, taps, kLanes);
    for (int64_t c = 0; c < channels.count; ++c) {
      const float* from = taps + c * kSquare * kLanes;
      float* to = panels + c * kTileColumns + f;
      transform<FilterTransform, kTaps, kIn>(
          [&](int i, int j) HWY_ATTR { return load(from + (i * kTaps + j) * kLanes); },
          [&](int i, int j, Floats v) HWY_ATTR { store(v, to + (i * kIn + j) * kFilterStride); });
    }
  }
}

void write_patch(const Window& window, Patches::Corner corner, Span filters, const float* sums,
                 const EpilogueKernel& epilogue_kernel) {
  HWY_ALIGN float outputs[kOut][kOut][kTileColumns];
  for (int64_t f = 0; f < filters.count; f += kLanes) {
    transform<OutputTransform, kIn, kOut>(
        [&](int i, int j) HWY_ATTR { return load(sums + (i * kIn + j) * kSumStride + f); },
        [&](int i, int j, Floats v) HWY_ATTR { store(v, outputs[i][j] + f); });
  }
  const int64_t height = window[1].output;
  const int64_t width = window[2].output;
  for (int64_t i = 0; i < std::min<int64_t>(kOut, height - corner.y); ++i) {
    const int64_t pixel = (corner.image * height + corner.y + i) * width + corner.x;
    apply_epilogue(epilogue_kernel, {pixel, std::min<int64_t>(kOut, width - corner.x)}, filters,
                   outputs[i][0], kTileColumns);
  }
}

/// Leaves in `sums` the 36 products of up to kPatches by kTileColumns filters.
void multiply_positions(const Patches& patches, Span block, const float* transformed,
                        int64_t channels, const Weights& weights, Span filters, float* panels,
                        float* sums) {
  HWY_ALIGN const float zeros[kTileColumns] = {};
  int64_t offsets[kChannels];
  for (int64_t c = 0; c < kChannels; ++c) offsets[c] = c;
  Tile tile = {.depth_offsets = offsets};
  set_prefetch(tile, weights, filters.first + filters.count,
               kPositions * ceil_div(block.count, kTileRows) * channels);
  for (int64_t c = 0; c < channels; c += kChannels) {
    tile.depth = std::min(kChannels, channels - c);
    transform_filters(weights, {c, tile.depth}, filters, panels);
    for (int position = 0; position < kPositions; ++position) {
      const float* inputs =
          transformed + patches.offset(block.first, c) + position * patches.position_stride();
      tile.panel = panels + position * kFilterStride;
      for (int64_t p = 0; p < block.count; p += kTileRows) {
        RUSSET_UNROLL for (int64_t i = 0; i < kTileRows; ++i) {
          tile.rows[i] = inputs + std::min(p + i, block.count - 1) * kChannels;
        }
        tile.sums = sums + position * kSumStride + p * kTileColumns;
        tile.initial_sums = c == 0 ? zeros : tile.sums;
        tile.initial_stride = c == 0 ? 0 : kTileColumns;
        tile_kernel(Arithmetic::floats, block.count - p, filters.count)(tile);
        tile.prefetch_address += tile.depth * tile.prefetch_step;
      }
    }
  }
}

}  // namespace

int64_t winograd_scratch(const Sliding& sliding, int threads) {
  return checked_add(Patches(sliding).size(), threads * kWorkerScratch);
}

void convolve_winograd(const Sliding& sliding, int64_t filters, const float* x,
                       const Weights& weights, const Epilogue& epilogue, float* scratch,
                       ThreadPool& pool) {
  const Patches patches(sliding);
  pool.split(patches.count(), 1, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t p = begin; p < end; ++p) transform_patch(sliding, patches, p, x, scratch);
  });

  const int64_t across = ceil_div(filters, kTileColumns);
  const int64_t step = rows_per_block(patches.count(), kPatches, across, pool.size());
  pool.run(ceil_div(patches.count(), step) * across, [&](int64_t task, int worker) HWY_ATTR {
    const Span block = part_of(patches.count(), step, task / across);
    const Span columns = part_of(filters, kTileColumns, task % across);
    float* panels = scratch + patches.size() + worker * kWorkerScratch;
    float* sums = panels + kPositions * kFilterStride;
    multiply_positions(patches, block, scratch, sliding.channels, weights, columns, panels, sums);
    const EpilogueKernel epilogue_kernel(epilogue);
    for (int64_t p = 0; p < block.count; ++p) {
      write_patch(sliding.window, patches.corner(block.first + p), columns, sums + p * kTileColumns,
                  epilogue_kernel);
    }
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

void convolve_winograd(const Sliding& sliding, int64_t filters, const float* x,
                       const Weights& weights, const Epilogue& epilogue, float* scratch,
                       ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_winograd)(sliding, filters, x, weights, epilogue, scratch, pool);
}

}  // namespace russet::kernels
#endif
