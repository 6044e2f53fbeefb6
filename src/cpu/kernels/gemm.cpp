// Cuts a product into blocks that suit the caches. Each sum runs over the depth in order, however
// the rows and columns are shared out.

#include "cpu/kernels/gemm.h"

#include <algorithm>
#include <utility>

#define HWY_TARGET_INCLUDE "cpu/kernels/gemm.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

// A block's packed weights and unfinished sums stay in the L2 cache. A tile's inputs stay in the L1
// cache while the panels stream past.
constexpr int64_t kBlockWeights = 32768;
constexpr int64_t kBlockRows = 34 * kTileRows;
constexpr int64_t kMaxBlockColumns = 512;
constexpr int64_t kBlockDepth = 384;
/// Of a block whose depth is taken in parts.
constexpr int64_t kUnfinishedColumns = 128;
constexpr int64_t kBlockSums = kBlockRows * kUnfinishedColumns;
/// So many sums are still in the L1 cache when an epilogue reads them.
constexpr int64_t kFreshSums = 3072;

/// How much of the depth is packed at once.
int64_t depth_part(const Product& product) {
  const int64_t depth = std::max<int64_t>(product.depth, 1);
  return round_up(ceil_div(depth, ceil_div(depth, kBlockDepth)), kPackStep);
}

/// Multiplies a few rows at a time, and sends them through the epilogue.
void multiply_and_finish(Arithmetic arithmetic, Tiles tiles, const EpilogueKernel& epilogue) {
  const int64_t step = std::max<int64_t>(kFreshSums / tiles.stride / kTileRows, 1) * kTileRows;
  const int64_t end = tiles.rows.first + tiles.rows.count;
  for (; tiles.rows.first < end; tiles.rows.first += tiles.rows.count) {
    const int64_t left = end - tiles.rows.first;
    tiles.rows.count = left < step + kTileRows ? left : step;
    multiply_tiles(arithmetic, tiles);
    apply_epilogue(epilogue, tiles.rows, tiles.columns, tiles.sums, tiles.stride);
    tiles.initial_sums += tiles.rows.count * tiles.initial_stride;
  }
}

void multiply_block(const Product& product, Span rows, Span columns) {
  HWY_ALIGN float panels[kBlockWeights];
  HWY_ALIGN float sums[kBlockSums];
  HWY_ALIGN float initial_sums[kMaxBlockColumns];
  int64_t offsets[kMaxPackDepth];
  const int64_t width = round_up(columns.count, kLanes);
  // Sums of floats start from their bias, which costs nothing.
  Epilogue rest = product.epilogue;
  const void* first_sums = product.starts;
  if (product.arithmetic == Arithmetic::floats && rest.bias != nullptr) {
    first_sums = std::exchange(rest.bias, nullptr) + rest.first_column;
  }
  std::fill_n(initial_sums, width, 0.0F);
  if (first_sums != nullptr) {
    std::memcpy(initial_sums, static_cast<const float*>(first_sums) + columns.first,
                columns.count * sizeof(float));
  }
  for (int64_t r = 0; r < rows.count && product.depth == 0; ++r) {
    std::copy_n(initial_sums, width, sums);
    apply_epilogue(EpilogueKernel(rest), {rows.first + r, 1}, columns, sums, width);
  }

  const int64_t part = depth_part(product);
  const int64_t panel_count = ceil_div(columns.count, kTileColumns);
  for (int64_t k = 0; k < product.depth; k += part) {
    const Span depth = {k, std::min(part, product.depth - k)};
    const bool has_halves = suits_half_panels(product.weights, depth);
    const bool is_packed = has_halves && product.weights.in_panels;
    for (int64_t p = 0; p < panel_count && !is_packed; ++p) {
      Span these = part_of(columns.count, kTileColumns, p);
      const int64_t at = std::exchange(these.first, columns.first + these.first) * part;
      if (has_halves) {
        pack_halves(product.weights, depth, these, reinterpret_cast<Half*>(panels) + at);
      } else {
        pack(product.weights, product.arithmetic, depth, these, panels + at);
      }
    }
    for (int64_t i = 0; i < depth.count; ++i) offsets[i] = product.inputs.depth[k + i];
    const bool is_last = k + part >= product.depth;
    Prefetcher prefetcher(product.weights, product.arithmetic, {is_last ? 0 : k + part, part},
                          {columns.first + (is_last ? columns.count : 0), columns.count},
                          ceil_div(rows.count, kTileRows) * panel_count);
    Tiles tiles = {.inputs = static_cast<const float*>(product.inputs.data),
                   .row_offsets = product.inputs.rows,
                   .rows = rows,
                   .depth_offsets = offsets,
                   .depth = depth.count,
                   .panels = panels,
                   .panel_stride = part * kTileColumns,
                   .has_halves = has_halves,
                   .columns = columns,
                   .initial_sums = k == 0 ? initial_sums : sums,
                   .initial_stride = k == 0 ? 0 : width,
                   .sums = sums,
                   .stride = width,
                   .prefetcher = &prefetcher};
    if (is_packed) {
      tiles.panels = product.weights.row<Half>(columns.first) + k * kTileColumns;
      tiles.panel_stride = product.weights.stride * kTileColumns;
    }
    if (is_last && (!LightEpilogue::suits(rest) || width != columns.count)) {
      return multiply_and_finish(product.arithmetic, tiles, EpilogueKernel(rest));
    }
    const LightEpilogue light(rest);
    if (is_last) tiles.epilogue = &light;
    multiply_tiles(product.arithmetic, tiles);
  }
}

/// A product's blocks, numbered so that neighbours share their inputs.
class Blocking {
 public:
  /// `threads` is the number of threads that are to share the blocks.
  Blocking(const Product& product, int64_t threads) : uses_gemv_(suits_gemv(product)) {
    if (uses_gemv_) {
      unit_ = gemv_columns(product, threads);
      across_ = ceil_div(product.columns, unit_);
      return;
    }
    const int64_t part = depth_part(product);
    const bool has_parts = part < product.depth;
    const int64_t most_columns =
        std::min(kBlockWeights / part, has_parts ? kUnfinishedColumns : kMaxBlockColumns);
    const int64_t panels = ceil_div(product.columns, kTileColumns);
    across_ = ceil_div(panels, most_columns / kTileColumns);
    down_ = ceil_div(product.rows, has_parts ? kBlockRows : 4 * kBlockRows);
    while (count() % threads != 0 && count() < 8 * threads) {
      if (product.rows / down_ > product.columns / across_ || across_ == panels) {
        if (product.rows / down_ < 2 * kTileRows) break;
        ++down_;
      } else {
        ++across_;
      }
    }
  }

  int64_t count() const { return down_ * across_; }

  void multiply(const Product& product, int64_t block) const {
    const Span columns = even_part_of(product.columns, unit_, across_, block % across_);
    if (uses_gemv_) return gemv(product, columns);
    multiply_block(product, even_part_of(product.rows, kTileRows, down_, block / across_), columns);
  }

 private:
  bool uses_gemv_;
  int64_t unit_ = kTileColumns;
  int64_t across_ = 1;
  int64_t down_ = 1;
};

}  // namespace

void multiply_one(const Product& product) {
  if (product.rows == 0 || product.columns == 0) return;
  const Blocking blocking(product, 1);
  for (int64_t block = 0; block < blocking.count(); ++block) blocking.multiply(product, block);
}

void multiply_many(int64_t count, FunctionRef<Product(int64_t)> product_at, ThreadPool& pool) {
  // In multiply-adds, of which waiting for a weight takes as long as several.
  constexpr double kWorthThreads = 1 << 17;
  constexpr int64_t kRowsPerRead = 4;
  if (count == 0) return;
  const Product first = product_at(0);
  const double work =
      static_cast<double>(count * std::max(first.rows, kRowsPerRead) * first.columns) *
      static_cast<double>(first.depth);
  if (work < kWorthThreads || first.rows == 0) {
    for (int64_t i = 0; i < count; ++i) multiply_one(i == 0 ? first : product_at(i));
    return;
  }
  const Blocking blocking(first, ceil_div(pool.size(), count));
  pool.run(count * blocking.count(), [&](int64_t task, int /*worker*/) {
    const int64_t index = task / blocking.count();
    if (index == 0) return blocking.multiply(first, task);
    blocking.multiply(product_at(index), task % blocking.count());
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(multiply_many);

void multiply(int64_t count, FunctionRef<Product(int64_t)> product_at, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(multiply_many)(count, product_at, pool);
}

}  // namespace russet::kernels
#endif
