#include <algorithm>
#include <limits>

#include "cpu/bindings.h"
#include "cpu/kernels/sort.h"
#include "ops/shapes.h"
#include "ops/suppression.h"

namespace russet::cpu {
namespace {

void emit_top_k(const ops::Call& call, Lowering& plan, Out<Word> values, Out<int32_t> indices) {
  const Shape shape = call.shape("x");
  const int axis = call.axis("axis", shape.rank());
  const ops::AroundAxis lines = ops::around_axis(shape, axis);
  const kernels::TopK top{.outer = lines.outer,
                          .size = lines.size,
                          .inner = lines.inner,
                          .k = call.output_shape()[axis],
                          .ascending = call.flag("ascending"),
                          .floats = is_float(call.dtype("x"))};
  const auto x = plan.read<Word>(call.input("x"));
  const auto scratch = plan.scratch<uint64_t>(lines.size * plan.threads());
  plan.emit([=](const Frame& frame) {
    kernels::top_k(top, frame[x], frame[values], frame[indices], frame[scratch], frame.pool);
  });
}

void argsort(const ops::Call& call, Lowering& plan) {
  emit_top_k(call, plan, {}, plan.write<int32_t>(call.output(), {}, Narrowing::by_kernel));
}

void topk(const ops::Call& call, Lowering& plan) {
  Out<int32_t> indices;
  if (call.op().outputs.size() > 1)
    indices = plan.write<int32_t>(call.output(1), {}, Narrowing::by_kernel);
  emit_top_k(call, plan, plan.write<Word>(call.output()), indices);
}

template <typename T>
void emit_cumsum(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("x");
  const ops::AroundAxis lines = ops::around_axis(shape, call.axis("axis", shape.rank()));
  const kernels::Scan scan{lines.outer, lines.size, lines.inner, call.flag("exclusive"),
                           call.flag("reverse")};
  const auto x = plan.read<T>(call.input("x"));
  const auto y = plan.write<T>(call.output());
  plan.emit(
      [=](const Frame& frame) { kernels::cumulative_sum(scan, frame[x], frame[y], frame.pool); },
      shape.count());
}

void cumsum(const ops::Call& call, Lowering& plan) {
  (is_float(call.dtype("x")) ? emit_cumsum<float> : emit_cumsum<int32_t>)(call, plan);
}

/// The plan was made for these very values of `x`, so the answer is known already.
void non_zero(const ops::Call& call, Lowering& plan) {
  const Shape shape = call.shape("x");
  const Shape strides = shape.strides();
  const std::vector<float> values = call.reals("x");
  Tensor table(DType::int32, call.output_shape());
  int32_t* next = table.mutable_values<int32_t>().data();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == 0) continue;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      *next++ = static_cast<int32_t>(i / strides[axis] % shape[axis]);
    }
  }
  const int64_t count = table.count();
  const auto answer = plan.hold<int32_t>(table);
  const auto y = plan.write<int32_t>(call.output());
  plan.emit([=](const Frame& frame) { std::copy_n(frame[answer], count, frame[y]); });
}

/// Copies the rows of `kept` and fills up to `rows` with zeros.
void take_rows(const float* from, int64_t columns, std::span<const ops::RankedBox> kept,
               int64_t rows, float* to) {
  for (const ops::RankedBox& box : kept) {
    to = std::copy_n(from + box.index * columns, columns, to);
  }
  std::fill_n(to, (rows - std::ssize(kept)) * columns, 0.0F);
}

void non_maximum_suppression(const ops::Call& call, Lowering& plan) {
  constexpr float kAnyScore = -std::numeric_limits<float>::infinity();
  const bool boxes_last = call.opset() >= ir::Opset::ios17;
  const Layout layout = boxes_last ? Layout({0, 2, 1}) : Layout();
  const Shape shape = layout.stored_shape(call.shape("scores"));
  const int64_t count = shape[1];
  const int64_t classes = shape[2];
  const int64_t limit = call.integer("max_boxes");
  const ops::SuppressionRule rule{call.real("iou_threshold"),
                                  boxes_last ? kAnyScore : call.real("score_threshold"),
                                  call.flag("per_class_suppression"), limit};
  const auto boxes = plan.read<float>(call.input("boxes"), layout);
  const auto scores = plan.read<float>(call.input("scores"), layout);
  const auto kept_boxes = plan.write<float>(call.output(0), layout);
  const auto kept_scores = plan.write<float>(call.output(1), layout);
  const auto indices = plan.write<int32_t>(call.output(2));
  const auto counts = boxes_last ? Out<int32_t>() : plan.write<int32_t>(call.output(3));
  const auto scratch = plan.scratch<ops::RankedBox>(count);
  plan.emit([=](const Frame& frame) {
    for (int64_t n = 0; n < shape[0]; ++n) {
      const ops::Boxes all{frame[boxes] + n * count * 4, frame[scores] + n * count * classes, count,
                           classes};
      auto kept = ops::suppress_overlaps(all, rule, frame[scratch]);
      if (kept.empty() && limit > 0) {
        // Core ML returns the best box if none reaches the threshold.
        kept = ops::suppress_overlaps(all, {.score_threshold = kAnyScore, .max_boxes = 1},
                                      frame[scratch]);
      }
      take_rows(all.coordinates, 4, kept, limit, frame[kept_boxes] + n * limit * 4);
      take_rows(all.scores, classes, kept, limit, frame[kept_scores] + n * limit * classes);
      for (int64_t i = 0; i < limit; ++i) {
        frame[indices][n * limit + i] =
            i < std::ssize(kept) ? static_cast<int32_t>(kept[i].index) : -1;
      }
      if (!boxes_last) frame[counts][n] = static_cast<int32_t>(kept.size());
    }
  });
}

}  // namespace

void bind_sorting_ops(Bindings& bindings) {
  bindings.add("argsort", argsort);
  bindings.add("topk", topk);
  bindings.add("cumsum", cumsum);
  bindings.add("non_zero", non_zero);
  bindings.add("non_maximum_suppression", non_maximum_suppression);
}

}  // namespace russet::cpu
