#include "cpu/attention_operands.h"

#include <algorithm>
#include <limits>

namespace russet::cpu {
namespace {

bool repeats_rows_or_columns(const StridedView& view) {
  return view.repeats.slice(std::max(view.shape.rank() - 2, 0)).count() > 1;
}

bool is_contiguous(const StridedView& view, int axis) {
  return view.strides[axis] == 1 || view.shape[axis] == 1;
}

bool is_readable_mask(const StridedView& view) {
  return view.shape.rank() > 0 && !repeats_rows_or_columns(view) &&
         is_contiguous(view, view.shape.rank() - 1);
}

/// The size of one axis in this run, if no other has changed.
int64_t varying_size(const PlannedView& view, const Frame& frame, int axis) {
  const Shape& shape = view.in(frame).shape;
  Shape allowed = view.example.shape;
  allowed[axis] = shape[axis];
  if (shape != allowed) throw backend::WrongGuess();
  return shape[axis];
}

PlannedView read_addends(Lowering& plan, ir::ValueId mask) {
  const PlannedView* view = plan.find_view(mask);
  if (view != nullptr && view->dtype == DType::fp32 && is_readable_mask(view->example))
    return plan.read_view(mask);
  const StridedView whole(plan.scope().shape(mask));
  if (is_float(plan.scope().type(mask).dtype))
    return {plan.read<float>(mask).id, DType::fp32, whole};

  const int64_t count = whole.shape.count();
  const In<int32_t> allowed = plan.read<int32_t>(mask);
  const Out<float> addends = plan.scratch<float>(count);
  plan.emit([=](const Frame& frame) {
    std::transform(frame[allowed], frame[allowed] + count, frame[addends], [](int32_t truth) {
      return truth != 0 ? 0.0F : -std::numeric_limits<float>::infinity();
    });
  });
  return {addends.id, DType::fp32, whole};
}

}  // namespace

PlannedCache::PlannedCache(Lowering& plan, ir::ValueId value, int row, int column, int keys)
    : row_(row), column_(column), keys_(keys) {
  const PlannedView* view = plan.find_view(value);
  if (view != nullptr && is_readable(view->example)) {
    view_ = plan.read_view(value);
    return;
  }
  const Shape shape = plan.scope().shape(value);
  const Matrices matrices = matrices_in_place(plan, value, row, column, shape.rank() - 2);
  weights_ = weights_of(plan, matrices);
  view_.example = StridedView(shape, matrices.layout.strides(shape));
}

int64_t PlannedCache::count_keys(const Frame& frame) const {
  if (varies() && !is_readable(view_.in(frame))) throw backend::WrongGuess();
  return varying_size(view_, frame, keys_);
}

kernels::Weights PlannedCache::in(const Frame& frame, const Shape& stack, int64_t head) const {
  const StridedView& view = view_.in(frame);
  const int64_t first = view.matrix_start(stack, head);
  if (weights_) return weights_->in(frame, first);
  const bool transposed = view.strides[row_] == 1 || !is_contiguous(view, column_);
  return {.data = frame.buffers[view_.buffer],
          .dtype = view_.dtype,
          .first = first,
          .stride = view.strides[transposed ? column_ : row_],
          .transposed = transposed};
}

bool PlannedCache::is_readable(const StridedView& view) const {
  return !repeats_rows_or_columns(view) &&
         (is_contiguous(view, row_) || is_contiguous(view, column_));
}

PlannedMask::PlannedMask(Lowering& plan, ir::ValueId mask) : view_(read_addends(plan, mask)) {}

int64_t PlannedMask::count_keys(const Frame& frame) const {
  if (!is_readable_mask(view_.in(frame))) throw backend::WrongGuess();
  return varying_size(view_, frame, view_.example.shape.rank() - 1);
}

const float* PlannedMask::in(const Frame& frame, const Shape& stack, int64_t head) const {
  return frame[In<float>{view_.buffer}] + view_.in(frame).matrix_start(stack, head);
}

int64_t PlannedMask::row_stride(const Frame& frame) const {
  const Shape& strides = view_.in(frame).strides;
  return strides.rank() > 1 ? strides[strides.rank() - 2] : 0;
}

}  // namespace russet::cpu
