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

constexpr int64_t kBlockRows = 64 * kTileRows;
constexpr int64_t kBlockDepth = kMaxPackDepth;

/// Computes up to kBlockRows by kTileColumns.
void multiply_block(const Product& product, Span rows, Span columns) {
  HWY_ALIGN float panel[kBlockDepth * kTileColumns];
  HWY_ALIGN float sums[kBlockRows * kTileColumns];
  HWY_ALIGN float initial_sums[kTileColumns] = {};
  int64_t offsets[kBlockDepth];
  // Sums of floats start from their bias, which costs nothing.
  Epilogue rest = product.epilogue;
  const void* first_sums = product.starts;
  if (product.arithmetic == Arithmetic::floats && rest.bias != nullptr && product.depth > 0) {
    first_sums = std::exchange(rest.bias, nullptr) + rest.first_column;
  }
  const EpilogueKernel epilogue_kernel(rest);
  if (product.depth == 0) {
    std::fill_n(sums, rows.count * kTileColumns, 0.0F);
    return apply_epilogue(epilogue_kernel, rows, columns, sums, kTileColumns);
  }
  if (first_sums != nullptr) {
    std::memcpy(initial_sums, static_cast<const float*>(first_sums) + columns.first,
                columns.count * sizeof(float));
  }

  const auto* inputs = static_cast<const float*>(product.inputs.data);
  const TileKernel whole_tile = tile_kernel(product.arithmetic, kTileRows, columns.count);
  const int64_t part =
      round_up(ceil_div(product.depth, ceil_div(product.depth, kBlockDepth)), kLanes);
  Tile tile = {.depth_offsets = offsets, .panel = panel, .column = columns.first};
  const bool fuse_epilogue = epilogue_kernel.is_complete() && columns.count % kLanes == 0;
  set_prefetch(tile, product.weights, columns.first + columns.count,
               ceil_div(rows.count, kTileRows) * product.depth);
  for (int64_t k = 0; k < product.depth; k += part) {
    tile.depth = std::min(part, product.depth - k);
    pack(product.weights, product.arithmetic, {k, tile.depth}, columns, panel, kTileColumns);
    for (int64_t i = 0; i < tile.depth; ++i) offsets[i] = product.inputs.depth[k + i];
    const bool is_last = k + part >= product.depth;

    for (int64_t r = 0; r < rows.count; r += kTileRows) {
      const Span these = {rows.first + r, std::min<int64_t>(kTileRows, rows.count - r)};
      RUSSET_UNROLL for (int64_t i = 0; i < kTileRows; ++i) {
        tile.rows[i] = inputs + product.inputs.rows[these.first + std::min(i, these.count - 1)];
      }
      // The last pass writes every tile to the first tile's slot, which is the likeliest to be
      // cached.
      tile.sums = is_last ? sums : sums + r * kTileColumns;
      tile.initial_sums = k == 0 ? initial_sums : sums + r * kTileColumns;
      tile.initial_stride = k == 0 ? 0 : kTileColumns;
      tile.epilogue_kernel =
          is_last && fuse_epilogue && these.count == kTileRows ? &epilogue_kernel : nullptr;
      tile.row = these.first;
      (these.count == kTileRows
           ? whole_tile
           : tile_kernel(product.arithmetic, these.count, columns.count))(tile);
      tile.prefetch_address += tile.depth * tile.prefetch_step;
      if (is_last && tile.epilogue_kernel == nullptr) {
        apply_epilogue(epilogue_kernel, these, columns, sums, kTileColumns);
      }
    }
  }
}

/// A product's blocks, numbered so that neighbours share their inputs.
class Blocking {
 public:
  /// `threads` is the number of threads that are to share the blocks.
  Blocking(const Product& product, int64_t threads)
      : uses_gemv_(suits_gemv(product)),
        columns_(uses_gemv_ ? gemv_columns(product, threads) : kTileColumns),
        across_(ceil_div(product.columns, columns_)),
        rows_(rows_per_block(product.rows, kBlockRows, across_, threads)),
        count_(ceil_div(product.rows, rows_) * across_) {}

  int64_t count() const { return count_; }

  void multiply(const Product& product, int64_t block) const {
    const Span columns = part_of(product.columns, columns_, block % across_);
    if (uses_gemv_) return gemv(product, columns);
    multiply_block(product, part_of(product.rows, rows_, block / across_), columns);
  }

 private:
  bool uses_gemv_;
  int64_t columns_;
  int64_t across_;
  int64_t rows_;
  int64_t count_;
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
