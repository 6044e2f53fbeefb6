#include "cpu/kernels/lines.h"

#include <algorithm>

#include "cpu/kernels/runs.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/lines.cpp"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_stream.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

// Each kernel is written once, for a bundle of lines. A bundle is a sequence of vectors: a Row is
// one contiguous line, and Columns are neighbouring lines, one in each lane.

struct Row {
  int64_t size;

  /// Calls `body(offset, lanes, position)`.
  template <typename Body>
  HWY_INLINE void each(int64_t begin, int64_t end, const Body& body) const {
    for_vectors(end - begin,
                [&](int64_t i, auto n) RUSSET_LOOP_BODY { body(begin + i, n, begin + i); });
  }
  /// Takes `fresh` in the lanes that belong to the line.
  static HWY_INLINE Floats update(Floats /*old*/, Floats fresh, AllLanes /*lanes*/) {
    return fresh;
  }
  static HWY_INLINE Floats update(Floats old, Floats fresh, int64_t lanes) {
    return hn::IfThenElse(hn::FirstN(kFloats, lanes), fresh, old);
  }
  /// These end a reduction, and give each lane the result for its line.
  static HWY_INLINE Floats sum(Floats x) { return hn::SumOfLanes(kFloats, x); }
  static HWY_INLINE Floats max(Floats x) {
    return hn::AllFalse(kFloats, hn::IsNaN(x)) ? hn::MaxOfLanes(kFloats, x) : hn::NaN(kFloats);
  }
  template <typename Lanes>
  static HWY_INLINE Floats parameter(const float* at, Lanes lanes) {
    return load(at, lanes);
  }
  static int64_t count() { return 1; }
};

struct Columns {
  int64_t size;
  int64_t stride;
  int64_t lanes;

  template <typename Body>
  HWY_INLINE void each(int64_t begin, int64_t end, const Body& body) const {
    if (lanes == kLanes) {
      for (int64_t i = begin; i < end; ++i) body(i * stride, AllLanes(), i);
    } else {
      for (int64_t i = begin; i < end; ++i) body(i * stride, lanes, i);
    }
  }
  static HWY_INLINE Floats update(Floats /*old*/, Floats fresh, int64_t /*lanes*/) { return fresh; }
  static HWY_INLINE Floats sum(Floats x) { return x; }
  static HWY_INLINE Floats max(Floats x) { return x; }
  static HWY_INLINE Floats parameter(const float* at, int64_t /*lanes*/) { return splat(*at); }
  int64_t count() const { return lanes; }
};

/// Calls `body(bundle, start, first_line)` for all the lines.
template <typename Body>
void for_bundles(const Lines& lines, ThreadPool& pool, const Body& body) {
  const int64_t across = ceil_div(lines.inner, kLanes);
  const int64_t grain = grain_for(lines.size * std::min(lines.inner, kLanes));
  pool.split(lines.outer * across, grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Body local = body;  // No store can alias a local copy, so it may stay in registers.
    for (int64_t i = begin; i < end; ++i) {
      if (lines.inner == 1) {
        local(Row{lines.size}, i * lines.size, i);
      } else {
        const int64_t column = i % across * kLanes;
        const int64_t line = i / across * lines.inner + column;
        local(Columns{lines.size, lines.inner, std::min(kLanes, lines.inner - column)},
              lines.start(line), line);
      }
    }
  });
}

/// Sums are taken in blocks, so that long lines lose few digits.
constexpr int64_t kSumBlock = 1024;

/// The sum of `term(offset, lanes)`.
template <typename Bundle, typename Term>
HWY_INLINE Floats sum_of(const Bundle& bundle, const Term& term) {
  Floats total = splat(0);
  for (int64_t begin = 0; begin < bundle.size; begin += kSumBlock) {
    Floats part = splat(0);
    bundle.each(begin, std::min(begin + kSumBlock, bundle.size),
                [&](int64_t i, auto n, int64_t)
                    RUSSET_LOOP_BODY { part = Bundle::update(part, part + term(i, n), n); });
    total += part;
  }
  return Bundle::sum(total);
}

/// Folds the lines with `max(so_far, next)`.
template <typename Bundle, typename Max>
HWY_INLINE Floats max_of(const Bundle& bundle, const float* x, const Max& max) {
  Floats most = hn::Neg(hn::Inf(kFloats));
  bundle.each(0, bundle.size, [&](int64_t i, auto n, int64_t) RUSSET_LOOP_BODY {
    most = Bundle::update(most, max(most, load(x + i, n)), n);
  });
  return Bundle::max(most);
}

HWY_INLINE Floats round_if(Floats x, bool rounds) { return rounds ? round_to_half(x) : x; }

constexpr int64_t kColumnsAtOnce = 256;
constexpr int64_t kColumnDepth = 8;

/// The sums of neighbouring lines, in the order of sum_of(), but reading memory as it lies.
void sum_columns(const float* x, int64_t rows, int64_t stride, int64_t columns, float divisor,
                 float* y) {
  HWY_ALIGN float totals[kColumnsAtOnce] = {};
  HWY_ALIGN float parts[kColumnsAtOnce];
  for (int64_t begin = 0; begin < rows; begin += kSumBlock) {
    const int64_t end = std::min(begin + kSumBlock, rows);
    std::fill_n(parts, round_up(columns, kLanes), 0.0F);
    for (int64_t row = begin; row < end; row += kColumnDepth) {
      const float* const from = x + row * stride;
      const int64_t count = std::min(kColumnDepth, end - row);
      for_vectors(columns, [&](int64_t c, auto n) RUSSET_LOOP_BODY {
        Floats sum = load(parts + c);
        for (int64_t r = 0; r < count; ++r) sum += load(from + r * stride + c, n);
        store(sum, parts + c);
      });
    }
    for (int64_t c = 0; c < columns; c += kLanes)
      store(load(totals + c) + load(parts + c), totals + c);
  }
  for_vectors(columns, [&](int64_t c, auto n) RUSSET_LOOP_BODY {
    store(load(totals + c) / splat(divisor), y + c, n);
  });
}

void reduce(Reduction reduction, const float* x, float* y, const Lines& lines, ThreadPool& pool) {
  if (lines.inner >= 2 * kLanes && (reduction == Reduction::sum || reduction == Reduction::mean)) {
    const int64_t step =
        std::min(kColumnsAtOnce, round_up(ceil_div(lines.inner, pool.size()), 2 * kLanes));
    const int64_t across = ceil_div(lines.inner, step);
    const float divisor = reduction == Reduction::mean ? static_cast<float>(lines.size) : 1;
    return pool.split(lines.outer * across, grain_for(lines.size * step),
                      [&](int64_t begin, int64_t end) HWY_ATTR {
                        for (int64_t i = begin; i < end; ++i) {
                          const int64_t column = i % across * step;
                          const int64_t line = i / across * lines.inner + column;
                          sum_columns(x + lines.start(line), lines.size, lines.inner,
                                      std::min(step, lines.inner - column), divisor, y + line);
                        }
                      });
  }
  for_bundles(lines, pool, [=](const auto& bundle, int64_t start, int64_t line) RUSSET_LOOP_BODY {
    Floats result;
    if (reduction == Reduction::max || reduction == Reduction::min) {
      const Floats sign = splat(reduction == Reduction::max ? 1 : -1);
      result = sign * max_of(bundle, x + start, [&](Floats most, Floats next) RUSSET_LOOP_BODY {
                 return maximum(most, sign * next);
               });
    } else {
      result = sum_of(bundle, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
        const Floats next = load(x + start + i, n);
        if (reduction == Reduction::sum_square) return next * next;
        return reduction == Reduction::sum_abs ? hn::Abs(next) : next;
      });
      if (reduction == Reduction::mean) result /= splat(static_cast<float>(bundle.size));
    }
    store(result, y + line, bundle.count());
  });
}

void softmax(const float* x, float* y, const Lines& lines, bool rounds, ThreadPool& pool) {
  for_bundles(lines, pool, [=](const auto& bundle, int64_t start, int64_t) RUSSET_LOOP_BODY {
    const float* in = x + start;
    float* out = y + start;
    // hn::Max may drop a NaN, but it still propagates through the sum.
    const Floats most =
        max_of(bundle, in, [](Floats a, Floats b) RUSSET_LOOP_BODY { return hn::Max(a, b); });
    const Floats factor = splat(1) / sum_of(bundle, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
                            const Floats weight = exp(load(in + i, n) - most);
                            store(weight, out + i, n);
                            return weight;
                          });
    bundle.each(0, bundle.size, [&](int64_t i, auto n, int64_t) RUSSET_LOOP_BODY {
      store(round_if(load(out + i, n) * factor, rounds), out + i, n);
    });
  });
}

void normalize(const Normalization& how, const float* x, float* y, const Lines& lines, bool rounds,
               ThreadPool& pool) {
  for_bundles(lines, pool, [=](const auto& bundle, int64_t start, int64_t) RUSSET_LOOP_BODY {
    const auto read = [in = x + start](int64_t i, auto n)
                          RUSSET_LOOP_BODY { return load(in + i, n); };
    const Floats size = splat(how.centers ? static_cast<float>(bundle.size) : 1);
    const Floats mean = how.centers ? sum_of(bundle, read) / size : splat(0);
    const Floats squares = sum_of(bundle, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
      const Floats deviation = read(i, n) - mean;
      return deviation * deviation;
    });
    const Floats factor = splat(1) / hn::Sqrt(squares / size + splat(how.epsilon));
    bundle.each(0, bundle.size, [&](int64_t i, auto n, int64_t position) RUSSET_LOOP_BODY {
      Floats result = (read(i, n) - mean) * factor;
      if (how.gamma != nullptr) result *= bundle.parameter(how.gamma + position, n);
      if (how.beta != nullptr) result += bundle.parameter(how.beta + position, n);
      store(round_if(result, rounds), y + start + i, n);
    });
  });
}

/// With `repeats` the whole run has one scale and one shift.
void scale_run(const Source& x, const float* scale, const float* shift, bool repeats, const Sink& y,
               int64_t count) {
  const Reader read(x);
  const Reader scales({scale}, repeats);
  const Reader shifts({shift}, repeats);
  const Writer write(y);
  for_vectors(count, [&](int64_t i, auto n) RUSSET_LOOP_BODY {
    write(hn::MulAdd(read(i, n), scales(i, n), shifts(i, n)), i, n);
  });
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(reduce);
HWY_EXPORT(softmax);
HWY_EXPORT(normalize);
HWY_EXPORT(scale_run);

void reduce(Reduction reduction, const float* x, float* y, const Lines& lines, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(reduce)(reduction, x, y, lines, pool);
}

void softmax(const float* x, float* y, const Lines& lines, bool rounds, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(softmax)(x, y, lines, rounds, pool);
}

void normalize(const Normalization& normalization, const float* x, float* y, const Lines& lines,
               bool rounds, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(normalize)(normalization, x, y, lines, rounds, pool);
}

void scale_lines(const Source& x, const float* scale, const float* shift, const Sink& y,
                 const Lines& lines, ThreadPool& pool) {
  const auto run = HWY_DYNAMIC_DISPATCH(scale_run);
  const StridedWalk<1> walk({lines.outer, lines.size, lines.inner}, {Shape{0, 1, 0}});
  for_runs(walk, pool, [&](const auto& at, int64_t position, int64_t count) {
    run(x.from(position), scale + at[0], shift + at[0], walk.row_steps()[0] == 0, y.from(position),
        count);
  });
}

}  // namespace russet::kernels
#endif
