#include "cpu/kernels/binary.h"

#include "cpu/kernels/runs.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/binary.cpp"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_stream.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

HWY_INLINE Floats apply(BinaryOp op, Floats x, Floats y) {
  if (op == BinaryOp::add) return x + y;
  if (op == BinaryOp::mul) return x * y;
  if (op == BinaryOp::sub) return x - y;
  if (op == BinaryOp::div) return x / y;
  if (op == BinaryOp::prelu) return hn::IfThenElse(x < splat(0), x * y, x);
  return op == BinaryOp::maximum ? maximum(x, y) : minimum(x, y);
}

void combine_run(BinaryOp op, const Source& x, const Source& y, const Sink& out,
                 const StridedWalk<2>::Offsets& steps, int64_t count) {
  const Reader read_x(x, steps[0] == 0);
  const Reader read_y(y, steps[1] == 0);
  const Writer write(out);
  const auto loop = [&](BinaryOp known) RUSSET_LOOP_BODY {
    for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
      write(apply(known, read_x(i, n), read_y(i, n)), i, n);
    });
  };
  // The commonest ops get loops without a branch on the op.
  if (op == BinaryOp::add) return loop(BinaryOp::add);
  if (op == BinaryOp::mul) return loop(BinaryOp::mul);
  loop(op);
}

void select_run(const uint32_t* condition, const uint32_t* a, const uint32_t* b, uint32_t* out,
                StridedWalk<3>::Offsets steps, int64_t count) {
  constexpr Tag<uint32_t> kWords;
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
    const auto read = [&](const uint32_t* from, int64_t step) RUSSET_LOOP_BODY {
      return step == 0 ? hn::Set(kWords, *from) : load(from + i, n);
    };
    const auto is_false = read(condition, steps[0]) == hn::Zero(kWords);
    store(hn::IfThenElse(is_false, read(b, steps[2]), read(a, steps[1])), out + i, n);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(combine_run);
HWY_EXPORT(select_run);

void combine(BinaryOp op, const Source& x, const Source& y, const Sink& out,
             const StridedWalk<2>& walk, ThreadPool& pool) {
  const auto run = &HWY_DYNAMIC_DISPATCH(combine_run);
  for_runs(walk, pool, [&](const auto& at, int64_t position, int64_t count) {
    run(op, x.from(at[0]), y.from(at[1]), out.from(position), walk.row_steps(), count);
  });
}

void select(const uint32_t* condition, const uint32_t* a, const uint32_t* b, uint32_t* out,
            const StridedWalk<3>& walk, ThreadPool& pool) {
  const auto run = &HWY_DYNAMIC_DISPATCH(select_run);
  for_runs(walk, pool, [&](const auto& at, int64_t position, int64_t count) {
    run(condition + at[0], a + at[1], b + at[2], out + position, walk.row_steps(), count);
  });
}

}  // namespace russet::kernels
#endif
