#include "cpu/kernels/binary.h"

#include <span>
#include <utility>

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

/// Where a run starts in each operand and in the result, and its length.
struct Run {
  StridedWalk<2>::Offsets at;
  int64_t position;
  int64_t count;
};

/// It takes many runs at once, since those of a broadcast may be only a few vectors long.
void combine_runs(BinaryOp op, const Source& x, const Source& y, const Sink& out,
                  const StridedWalk<2>::Offsets& steps, std::span<const Run> runs) {
  const Reader read_x(x, steps[0] == 0);
  const Reader read_y(y, steps[1] == 0);
  const Writer write(out);
  const auto loop = [&](BinaryOp known) RUSSET_LOOP_BODY {
    for (const Run run : runs) {
      const Reader run_x = read_x.from(run.at[0]);
      const Reader run_y = read_y.from(run.at[1]);
      for_vectors(run.count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
        write(apply(known, run_x(i, n), run_y(i, n)), run.position + i, n);
      });
    }
  };
  // The commonest ops get loops without a branch on the op.
  if (op == BinaryOp::add) return loop(BinaryOp::add);
  if (op == BinaryOp::mul) return loop(BinaryOp::mul);
  loop(op);
}

void combine_between(BinaryOp op, const Source& x, const Source& y, const Sink& out,
                     const StridedWalk<2>& walk, int64_t begin, int64_t end) {
  Run runs[64];
  size_t count = 0;
  for_runs_between(walk, begin, end, [&](const auto& at, int64_t position, int64_t length) {
    runs[count++] = {at, position, length};
    if (count < std::size(runs) && position + length < end) return;
    combine_runs(op, x, y, out, walk.row_steps(), {runs, std::exchange(count, 0)});
  });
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

HWY_EXPORT(combine_between);
HWY_EXPORT(select_run);

void combine(BinaryOp op, const Source& x, const Source& y, const Sink& out,
             const StridedWalk<2>& walk, ThreadPool& pool) {
  pool.split(walk.rows() * walk.row_length(), kElementGrain, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(combine_between)(op, x, y, out, walk, begin, end);
  });
}

void select(const uint32_t* condition, const uint32_t* a, const uint32_t* b, uint32_t* out,
            const StridedWalk<3>& walk, ThreadPool& pool) {
  const auto run = HWY_DYNAMIC_DISPATCH(select_run);
  for_runs(walk, pool, [&](const auto& at, int64_t position, int64_t count) {
    run(condition + at[0], a + at[1], b + at[2], out + position, walk.row_steps(), count);
  });
}

}  // namespace russet::kernels
#endif
