#include "cpu/kernels/epilogue.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/epilogue.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

enum class Stage { all, before_activation, after_activation };

template <int kVectors, typename Lanes>
HWY_INLINE void apply_to_vectors(const EpilogueKernel& epilogue_kernel, Stage stage, float* sums,
                                 int64_t row, int64_t column, Lanes lanes) {
  Floats v[1][kVectors];
  RUSSET_UNROLL for (int i = 0; i < kVectors; ++i) v[0][i] = load(sums + i * kLanes);
  if (stage != Stage::after_activation) epilogue_kernel.add(v, row, column, lanes);
  if (stage != Stage::before_activation) return epilogue_kernel.write(v, row, column, lanes);
  RUSSET_UNROLL for (int i = 0; i < kVectors; ++i) store(v[0][i], sums + i * kLanes);
}

HWY_NOINLINE HWY_FLATTEN void apply_stage(const EpilogueKernel& epilogue_kernel, Stage stage,
                                          Span rows, Span columns, float* sums, int64_t stride) {
  for (int64_t row = rows.first; row < rows.first + rows.count; ++row, sums += stride) {
    int64_t c = 0;
    for (; c + kTileColumns <= columns.count; c += kTileColumns) {
      apply_to_vectors<kTileVectors>(epilogue_kernel, stage, sums + c, row, columns.first + c,
                                     AllLanes());
    }
    for (; c < columns.count; c += kLanes) {
      apply_to_vectors<1>(epilogue_kernel, stage, sums + c, row, columns.first + c,
                          std::min(kLanes, columns.count - c));
    }
  }
}

}  // namespace

void apply_epilogue(const EpilogueKernel& epilogue_kernel, Span rows, Span columns, float* sums,
                    int64_t stride) {
  if (epilogue_kernel.is_complete()) {
    return apply_stage(epilogue_kernel, Stage::all, rows, columns, sums, stride);
  }
  apply_stage(epilogue_kernel, Stage::before_activation, rows, columns, sums, stride);
  const Activation& activation = epilogue_kernel.epilogue().activation;
  if (columns.count == stride) {
    activate(activation, sums, sums, rows.count * stride);
  } else {
    for (int64_t r = 0; r < rows.count; ++r) {
      activate(activation, sums + r * stride, sums + r * stride, columns.count);
    }
  }
  apply_stage(epilogue_kernel, Stage::after_activation, rows, columns, sums, stride);
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
