#include "cpu/matrices.h"

#include "base/strided.h"
#include "cpu/stored_weights.h"
#include "ops/shapes.h"

namespace russet::cpu {

PlannedWeights::PlannedWeights(Lowering& plan, ir::ValueId value, const Layout& layout,
                               int64_t stride, bool transposed)
    : weights_{.stride = stride, .transposed = transposed} {
  const ops::Scope& scope = plan.scope();
  const auto& stored = scope.function()[value].constant;
  if (auto coded = stored ? std::nullopt : stored_weight(plan, value, layout)) {
    coded_ = std::make_shared<const kernels::CodedWeight>(std::move(*coded));
    weights_.data = coded_->codes.bytes().data();
    weights_.dtype = coded_->codes.dtype();
    if (!coded_->is_plain()) weights_.coded = coded_.get();
    // Codes are multiplied before they are scaled, which skips the rounding of each weight.
    const bool may_multiply_codes = !coded_->scaling || coded_->dtype == DType::fp32 ||
                                    (plan.rounds(value) && plan.is_fusable(value));
    if (transposed && may_multiply_codes)
      weights_.row_coding = kernels::row_coding(*coded_, stride);
  } else if (stored ? stored->dtype() == DType::fp16
                    : scope.is_constant(value) && plan.rounds(value)) {
    buffer_.id = plan.read<Half>(value, layout).id;
    weights_.dtype = DType::fp16;
  } else {
    buffer_.id = plan.read<float>(value, layout).id;
  }
}

PlannedWeights PlannedWeights::of_filters(Lowering& plan, ir::ValueId value, int64_t rows) {
  const int64_t depth = plan.scope().shape(value).slice(1).count();
  const auto& stored = plan.scope().function()[value].constant;
  if (!stored || stored->dtype() != DType::fp16 || depth == 0 || !kernels::repays_panels(rows)) {
    return {plan, value, {}, depth, true};
  }
  constexpr auto kFloats = kernels::Arithmetic::floats;
  const auto panels = plan.prepare<float>(
      {value}, "in panels", [&] { return kernels::arrange_in_panels(stored->tensor(), kFloats); });
  PlannedWeights weights(panels, kernels::stride_in_panels(depth, kFloats), true);
  weights.weights_.dtype = DType::fp16;
  weights.weights_.in_panels = true;
  return weights;
}

kernels::Weights PlannedWeights::in(const Frame& frame, int64_t first) const {
  kernels::Weights weights = weights_;
  if (!coded_) weights.data = frame[buffer_];
  weights.first = first;
  return weights;
}

int64_t Matrices::start(const Shape& stack, int64_t index) const {
  int64_t offset = 0;
  for (int axis = stack.rank() - 1; index > 0; index /= stack[axis--]) {
    offset += index % stack[axis] * stack_strides[axis];
  }
  return offset;
}

Matrices matrices_of(const Lowering& plan, ir::ValueId value, const Layout& layout, int row,
                     int column, int stack_rank) {
  const Shape shape = plan.scope().shape(value);
  const Shape strides = layout.strides(shape);
  Shape stack;
  Shape stack_strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis == row || axis == column) continue;
    stack.push_back(shape[axis]);
    stack_strides.push_back(strides[axis]);
  }
  return {value, layout, ops::broadcast_strides(stack, stack_strides, stack_rank),
          row < 0 ? 0 : strides[row], column < 0 ? 0 : strides[column]};
}

Matrices matrices_in_place(const Lowering& plan, ir::ValueId value, int row, int column,
                           int stack_rank) {
  const Matrices found =
      matrices_of(plan, value, stored_layout(plan, value), row, column, stack_rank);
  const bool is_contiguous = found.row_stride == 1 || found.column_stride == 1;
  return is_contiguous ? found : matrices_of(plan, value, {}, row, column, stack_rank);
}

PlannedWeights weights_of(Lowering& plan, const Matrices& matrices) {
  const bool transposed = matrices.row_stride == 1;
  const int64_t stride = transposed ? matrices.column_stride : matrices.row_stride;
  return {plan, matrices.value, matrices.layout, stride, transposed};
}

PlannedOffsets::PlannedOffsets(Lowering& plan, const Shape& shape, const Shape& strides) {
  const StridedWalk<1> walk(shape, {strides});
  if (walk.rows() <= 1) {
    stride_ = walk.row_steps()[0];
    return;
  }
  Tensor table(DType::int64, {shape.count()});
  int64_t* next = table.mutable_values<int64_t>().data();
  walk.for_elements([&](const auto& offsets) { *next++ = offsets[0]; });
  table_ = plan.hold<int64_t>(table);
}

}  // namespace russet::cpu
