#include "cpu/kernels/epilogue.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/epilogue.cpp"
#include "cpu/kernels/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {
namespace {

enum class Stage { all, before_activation, after_activation };

template <int kRows, int kVectors, typename Lanes>
HWY_INLINE void apply_to_block(const EpilogueKernel& epilogue_kernel, Stage stage, float* sums,
                               int64_t stride, int64_t row, int64_t column, Lanes lanes) {
  Floats v[kRows][kVectors];
  for_each_vector(v, sums, stride, [](Floats& x, const float* from) HWY_ATTR { x = load(from); });
  if (stage != Stage::after_activation) epilogue_kernel.add(v, row, column, lanes);
  if (stage != Stage::before_activation) return epilogue_kernel.write(v, row, column, lanes);
  for_each_vector(v, sums, stride, [](Floats& x, float* to) HWY_ATTR { store(x, to); });
}

template <int kRows, int kVectors, typename Lanes = AllLanes>
HWY_NOINLINE HWY_FLATTEN void apply_to_blocks(const EpilogueKernel& epilogue_kernel, Stage stage,
                                              Span rows, Span columns, float* sums, int64_t stride,
                                              Lanes lanes = {}) {
  for (int64_t r = 0; r < rows.count; r += kRows) {
    for (int64_t c = 0; c < columns.count; c += kVectors * kLanes) {
      apply_to_block<kRows, kVectors>(epilogue_kernel, stage, sums + r * stride + c, stride,
                                      rows.first + r, columns.first + c, lanes);
    }
  }
}

template <int kVectors>
void apply_to_columns(const EpilogueKernel& epilogue_kernel, Stage stage, Span rows, Span columns,
                      float* sums, int64_t stride) {
  if (columns.count == 0) return;
  const int64_t most = rows.count / kTileRows * kTileRows;
  apply_to_blocks<kTileRows, kVectors>(epilogue_kernel, stage, {rows.first, most}, columns, sums,
                                       stride);
  apply_to_blocks<1, kVectors>(epilogue_kernel, stage, {rows.first + most, rows.count - most},
                               columns, sums + most * stride, stride);
}

void apply_stage(const EpilogueKernel& epilogue_kernel, Stage stage, Span rows, Span columns,
                 float* sums, int64_t stride) {
  const int64_t pairs = columns.count / (2 * kLanes) * (2 * kLanes);
  const int64_t whole = columns.count / kLanes * kLanes;
  apply_to_columns<2>(epilogue_kernel, stage, rows, {columns.first, pairs}, sums, stride);
  apply_to_columns<1>(epilogue_kernel, stage, rows, {columns.first + pairs, whole - pairs},
                      sums + pairs, stride);
  if (const int64_t lanes = columns.count - whole; lanes > 0) {
    apply_to_blocks<1, 1>(epilogue_kernel, stage, rows, {columns.first + whole, lanes},
                          sums + whole, stride, lanes);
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
