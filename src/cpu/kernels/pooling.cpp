#include "cpu/kernels/pooling.h"

#include <algorithm>

#include "cpu/kernels/runs.h"

#define HWY_TARGET_INCLUDE "cpu/kernels/pooling.cpp"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/vector_stream.h"

HWY_BEFORE_NAMESPACE();
namespace russet::kernels::HWY_NAMESPACE {

using Kind = Pooling::Kind;

/// The input positions under a window along one axis, and how many taps an average counts.
struct Coverage {
  Coverage(Kind kind, const WindowAxis& axis, int64_t out) {
    const int64_t start = axis.source(out, 0);
    begin = std::max<int64_t>(start, 0);
    end = std::min(start + axis.kernel, axis.input);
    taps =
        static_cast<float>(std::max<int64_t>(kind == Kind::average ? axis.kernel : end - begin, 1));
  }

  int64_t begin;
  int64_t end;
  float taps;
};

/// A row is all the outputs of one sample, depth and height.
template <bool kMax>
void pool_row(const Pooling& pooling, const Source& x, const Sink& y, int64_t row) {
  const Kind kind = pooling.kind;
  const int64_t channels = pooling.channels;
  const WindowAxis depth = pooling.window[0];
  const WindowAxis height = pooling.window[1];
  const WindowAxis width = pooling.window[2];
  const int64_t sample = row / (depth.output * height.output);
  const Coverage deep(kind, depth, row / height.output % depth.output);
  const Coverage high(kind, height, row % height.output);
  const int64_t input_row = width.input * channels;
  const Reader read(x.from(sample * depth.input * height.input * input_row));
  const Writer write(y.from(row * width.output * channels));

  for (int64_t out = 0; out < width.output; ++out) {
    const Coverage wide(kind, width, out);
    for_vectors(channels, [&](int64_t channel, auto n) RUSSET_LOOP_BODY {
      Floats total = kMax ? hn::Neg(hn::Inf(kFloats)) : splat(0);
      for (int64_t d = deep.begin; d < deep.end; ++d) {
        for (int64_t h = high.begin; h < high.end; ++h) {
          const int64_t start = (d * height.input + h) * input_row + channel;
          for (int64_t w = wide.begin; w < wide.end; ++w) {
            const Floats tap = read(start + w * channels, n);
            total = kMax ? maximum(total, tap) : total + (kind == Kind::l2 ? tap * tap : tap);
          }
        }
      }
      if (!kMax) {
        total =
            kind == Kind::l2 ? hn::Sqrt(total) : total / splat(deep.taps * high.taps * wide.taps);
      }
      write(total, out * channels + channel, n);
    });
  }
}

void pool_rows(const Pooling& pooling, const Source& x, const Sink& y, int64_t begin, int64_t end) {
  const auto one_row = pooling.kind == Kind::max ? pool_row<true> : pool_row<false>;
  for (int64_t row = begin; row < end; ++row) one_row(pooling, x, y, row);
}

}  // namespace russet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace russet::kernels {

HWY_EXPORT(pool_rows);

void pool_windows(const Pooling& pooling, const Source& x, const Sink& y, ThreadPool& pool) {
  const auto& [depth, height, width] = pooling.window;
  pool.split(pooling.batch * depth.output * height.output,
             grain_for(width.input * pooling.channels), [&](int64_t begin, int64_t end) {
               HWY_DYNAMIC_DISPATCH(pool_rows)(pooling, x, y, begin, end);
             });
}

}  // namespace russet::kernels
#endif
