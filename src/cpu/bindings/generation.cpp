#include <algorithm>

#include "cpu/bindings.h"
#include "cpu/moves.h"
#include "ops/shapes.h"

namespace russet::cpu {
namespace {

void shape(const ops::Call& call, Lowering& plan) {
  const Shape sizes = call.shape("x");
  const auto y = plan.write<int32_t>(call.output(), {}, Narrowing::by_kernel);
  plan.emit([=](const Frame& frame) { std::copy(sizes.begin(), sizes.end(), frame[y]); });
}

void fill(const ops::Call& call, Lowering& plan) {
  const Region y = write_region(plan, call.output(), {});
  emit_moves(plan, {{scalar_region(plan, call, "value").repeated(y.shape), y}});
}

/// Doubles hold every int32, and keep a long float sequence from drifting.
template <typename T>
void emit_range(const ops::Call& call, Lowering& plan, double start, double step) {
  const int64_t count = call.output_shape()[0];
  const auto y = plan.write<T>(call.output());
  plan.emit([=](const Frame& frame) {
    for (int64_t i = 0; i < count; ++i) {
      frame[y][i] = static_cast<T>(start + static_cast<double>(i) * step);
    }
  });
}

/// Integers from a guessed start, as the positions of new tokens are. Only their number must hold.
void emit_moving_range(const ops::Call& call, Lowering& plan) {
  plan.follow(call.input("start"));
  plan.follow(call.input("end"));
  const auto start = plan.read<int32_t>(call.input("start"));
  const auto end = plan.read<int32_t>(call.input("end"));
  const auto y = plan.write<int32_t>(call.output());
  const int64_t span = call.integer("end") - call.integer("start");
  plan.emit([=, count = call.output_shape()[0], step = call.integer("step")](const Frame& frame) {
    if (int64_t{*frame[end]} - *frame[start] != span) throw backend::WrongGuess();
    for (int64_t i = 0; i < count; ++i)
      frame[y][i] = static_cast<int32_t>(*frame[start] + i * step);
  });
}

void range_1d(const ops::Call& call, Lowering& plan) {
  if (is_float(call.dtype("start"))) {
    emit_range<float>(call, plan, call.real("start"), call.real("step"));
  } else if (!call.scope().is_known(call.input("start")) &&
             call.scope().is_known(call.input("step"))) {
    emit_moving_range(call, plan);
  } else {
    emit_range<int32_t>(call, plan, static_cast<double>(call.integer("start")),
                        static_cast<double>(call.integer("step")));
  }
}

/// An index that is out of range turns nothing on.
void one_hot(const ops::Call& call, Lowering& plan) {
  const Shape sizes = call.output_shape();
  const ops::AroundAxis form = ops::around_axis(sizes, call.axis("axis", sizes.rank()));
  const auto indices = plan.read<int32_t>(call.input("indices"));
  const In<Word> on = {scalar_region(plan, call, "on_value").buffer};
  const In<Word> off = {scalar_region(plan, call, "off_value").buffer};
  const auto y = plan.write<Word>(call.output());
  plan.emit([=](const Frame& frame) {
    std::fill_n(frame[y], sizes.count(), *frame[off]);
    for (int64_t outer = 0; outer < form.outer; ++outer) {
      for (int64_t inner = 0; inner < form.inner; ++inner) {
        const int64_t index = frame[indices][outer * form.inner + inner];
        if (index < 0 || index >= form.size) continue;
        frame[y][(outer * form.size + index) * form.inner + inner] = *frame[on];
      }
    }
  });
}

void band_part(const ops::Call& call, Lowering& plan) {
  const Shape sizes = call.shape("x");
  const int64_t height = sizes[sizes.rank() - 2];
  const int64_t width = sizes.back();
  const int64_t lower = call.integer("lower") < 0 ? height : call.integer("lower");
  const int64_t upper = call.integer("upper") < 0 ? width : call.integer("upper");
  const auto x = plan.read<Word>(call.input("x"));
  const auto y = plan.write<Word>(call.output());
  plan.emit([=, count = sizes.count()](const Frame& frame) {
    std::fill_n(frame[y], count, 0);
    for (int64_t row = 0; row < count / width; ++row) {
      const int64_t begin = row * width + std::clamp<int64_t>(row % height - lower, 0, width);
      const int64_t end = row * width + std::min(row % height + upper + 1, width);
      std::copy(frame[x] + begin, frame[x] + end, frame[y] + begin);
    }
  });
}

}  // namespace

void bind_generation_ops(Bindings& bindings) {
  bindings.add("shape", shape);
  bindings.add("fill", fill);
  bindings.add("fill_like", fill);
  bindings.add("range_1d", range_1d);
  bindings.add("one_hot", one_hot);
  bindings.add("band_part", band_part);
}

}  // namespace russet::cpu
