// Convolutions with too few filters to fill a vector. The lanes run along the depth instead.

#include <algorithm>

#include "cpu/kernels/convolution.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/narrow.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

/// Pixels that share each load of the weights.
constexpr int kPixels = 4;

/// Writes [kPixels, kFilters] sums, with rows kLanes apart.
template <int kFilters>
HWY_FLATTEN void sum_runs(const Product& product, int64_t run, Span pixels, int64_t filter,
                          float* to) {
  const float* windows[kPixels];
  Floats sums[kPixels][kFilters];
  RUSSET_UNROLL for (int64_t p = 0; p < kPixels; ++p) {
    windows[p] = static_cast<const float*>(product.inputs.data) +
                 product.inputs.rows[pixels.first + std::min(p, pixels.count - 1)];
    RUSSET_UNROLL for (Floats& sum : sums[p]) sum = splat(0);
  }
  const float* weights = product.weights.row<float>(filter);
  for (int64_t k = 0; k < product.depth; ++k, weights += run) {
    const int64_t offset = product.inputs.depth[k];
    for_vectors(run, [&](int64_t i, auto lanes) RUSSET_LOOP_BODY {
      Floats w[kFilters];
      RUSSET_UNROLL for (int f = 0; f < kFilters; ++f) {
        w[f] = keep_in_register(load(weights + f * product.weights.stride + i, lanes));
      }
      RUSSET_UNROLL for (int p = 0; p < kPixels; ++p) {
        const Floats x = keep_in_register(load(windows[p] + offset + i, lanes));
        RUSSET_UNROLL for (int f = 0; f < kFilters; ++f) {
          sums[p][f] = hn::MulAdd(x, w[f], sums[p][f]);
        }
      }
    });
  }
  RUSSET_UNROLL for (int i = 0; i < kPixels * kFilters; ++i) {
    to[i / kFilters * kLanes + i % kFilters] = sum_of_lanes(sums[i / kFilters][i % kFilters]);
  }
}

}  // namespace

bool suits_narrow(int64_t filters, int64_t run) {
  // With shorter runs, summing the lanes takes longer than this saves.
  return filters <= kLanes / 2 && run >= std::max(kLanes, 8 * filters);
}

void convolve_narrow(const Product& product, int64_t run, ThreadPool& pool) {
  const EpilogueKernel epilogue_kernel(product.epilogue);
  const int64_t grain = row_grain(kPixels * product.columns * product.depth * run);
  pool.split(ceil_div(product.rows, kPixels), grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t part = begin; part < end; ++part) {
      const Span pixels = part_of(product.rows, kPixels, part);
      HWY_ALIGN float sums[kPixels * kLanes] = {};
      int64_t f = 0;
      for (; f + kTileVectors <= product.columns; f += kTileVectors) {
        sum_runs<kTileVectors>(product, run, pixels, f, sums + f);
      }
      for (; f < product.columns; ++f) sum_runs<1>(product, run, pixels, f, sums + f);
      apply_epilogue(epilogue_kernel, pixels, {0, product.columns}, sums, kLanes);
    }
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(suits_narrow);
HWY_EXPORT(convolve_narrow);

bool suits_narrow(int64_t filters, int64_t run) {
  return HWY_DYNAMIC_DISPATCH(suits_narrow)(filters, run);
}

void convolve_narrow(const Product& product, int64_t run, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(convolve_narrow)(product, run, pool);
}

}  // namespace russet::kernels
#endif
