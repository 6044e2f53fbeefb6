#include "cpu/attention.h"

#include <cmath>
#include <limits>

#include "cpu/attention_operands.h"
#include "cpu/epilogues.h"
#include "cpu/kernels/attention.h"

namespace russet::cpu {
namespace {

/// The values that attention is made of. All but the mask have the result's rank.
struct Operands {
  ir::ValueId query;
  ir::ValueId key;
  /// Whether the key is [..., keys, depth], not [..., depth, keys].
  bool key_is_transposed;
  ir::ValueId value;
  float scale;
  std::optional<ir::ValueId> mask;
  ir::ValueId result;
};

void emit_attention(const Operands& operands, Lowering& plan) {
  const ops::Scope& scope = plan.scope();
  const Shape shape = scope.shape(operands.result);
  const int last = shape.rank() - 1;
  const Shape stack = shape.slice(0, last - 1);
  const Matrices query = matrices_in_place(plan, operands.query, last - 1, last, stack.rank());
  // Heads that were split from the query by a transpose are then joined again for nothing.
  const Layout layout = query.layout.order(last + 1).back() == last ? query.layout : Layout();
  const Matrices result = matrices_of(plan, operands.result, layout, last - 1, last, stack.rank());

  const auto mask = operands.mask ? std::optional(PlannedMask(plan, *operands.mask)) : std::nullopt;
  const In<float> queries = plan.read<float>(query.value, query.layout);
  const int key_axis = operands.key_is_transposed ? last - 1 : last;
  const int depth_axis = operands.key_is_transposed ? last : last - 1;
  const PlannedCache keys(plan, operands.key, depth_axis, key_axis, key_axis);
  const PlannedCache values(plan, operands.value, last - 1, last, last - 1);

  const kernels::Attention sizes = {.queries = shape[last - 1],
                                    .keys = scope.shape(operands.value)[last - 1],
                                    .depth = scope.shape(operands.query).back(),
                                    .value_depth = shape.back(),
                                    .scale = operands.scale,
                                    .may_skip_masked_keys = plan.is_fusable(operands.result)};
  kernels::Attention largest = sizes;
  if (values.varies()) largest.keys = std::numeric_limits<int32_t>::max();
  const auto scratch =
      plan.scratch<float>(checked_mul(kernels::attention_scratch(largest), plan.threads()));
  const PlannedEpilogue epilogue(plan, result.value, layout, result.row_stride, {});
  plan.emit(
      [=](const Frame& frame) {
        kernels::Attention common = sizes;
        common.keys = values.count_keys(frame);
        if (keys.count_keys(frame) != common.keys ||
            (mask && mask->count_keys(frame) != common.keys)) {
          throw backend::WrongGuess();
        }
        if (mask) common.mask_stride = mask->row_stride(frame);
        common.epilogue = epilogue.in(frame);
        const auto head_at = [&](int64_t index) {
          kernels::Attention head = common;
          head.query = {frame[queries] + query.start(stack, index),
                        {query.row_stride},
                        {query.column_stride}};
          head.key = keys.in(frame, stack, index);
          head.value = values.in(frame, stack, index);
          if (mask) head.mask = mask->in(frame, stack, index);
          head.epilogue.origin = result.start(stack, index);
          return head;
        };
        kernels::attend(stack.count(), head_at, frame[scratch], frame.pool);
      },
      product_flops(stack.count() * sizes.queries,
                    checked_mul(sizes.keys, sizes.depth + sizes.value_depth)));
}

/// The op of the given type that computes a value of the scores' shape, if nothing else needs it.
std::optional<ops::Call> step_before(const Lowering& plan, ir::ValueId value, const Shape& scores,
                                     std::string_view type) {
  const ir::Operation* op = plan.producer(value);
  if (op == nullptr || op->type != type || plan.sole_consumer(value) == nullptr ||
      plan.scope().is_known(value) || plan.scope().shape(value) != scores) {
    return std::nullopt;
  }
  return ops::Call(plan.scope(), *op);
}

/// Finds the query, the key and the scale from which `value` is computed.
bool match_scores(const Lowering& plan, ir::ValueId value, const Shape& scores,
                  Operands& operands) {
  operands.scale = 1;
  for (const std::string_view type : {"mul", "real_div"}) {
    const auto scaling = step_before(plan, value, scores, type);
    if (scaling && scaling->shape("y").count() == 1 && plan.scope().is_known(scaling->input("y"))) {
      operands.scale *= type == "mul" ? scaling->real("y") : 1 / scaling->real("y");
      value = scaling->input("x");
    }
  }
  const auto product = step_before(plan, value, scores, "matmul");
  if (!product || product->flag("transpose_x") || product->shape("x").rank() != scores.rank() ||
      product->shape("y").rank() != scores.rank() || !is_float(product->dtype("x")) ||
      !is_float(product->dtype("y"))) {
    return false;
  }
  operands.query = product->input("x");
  operands.key = product->input("y");
  operands.key_is_transposed = product->flag("transpose_y");
  return true;
}

/// The same, where a mask may have been added.
bool match_masked_scores(const Lowering& plan, ir::ValueId value, const Shape& scores,
                         Operands& operands) {
  const auto add = step_before(plan, value, scores, "add");
  if (!add) return match_scores(plan, value, scores, operands);
  const auto match = [&](std::string_view product, std::string_view mask) {
    operands.mask = add->input(mask);
    return add->shape(mask).rank() > 0 && add->shape(mask).back() == scores.back() &&
           match_scores(plan, add->input(product), scores, operands);
  };
  return match("x", "y") || match("y", "x");
}

}  // namespace

void bind_attention(const ops::Call& call, Lowering& plan) {
  const float scale = 1 / std::sqrt(static_cast<float>(call.shape("query").back()));
  const auto mask = call.has("attn_mask") ? std::optional(call.input("attn_mask")) : std::nullopt;
  emit_attention({call.input("query"), call.input("key"), true, call.input("value"), scale, mask,
                  call.output()},
                 plan);
}

bool emit_written_attention(const ops::Call& call, Lowering& plan) {
  const Shape scores = call.shape("x");
  const int rank = call.output_shape().rank();
  const auto softmax = step_before(plan, call.input("x"), scores, "softmax");
  if (!softmax || rank < 2 || scores.rank() != rank || call.shape("y").rank() != rank ||
      softmax->axis("axis", rank) != rank - 1 || call.flag("transpose_x") ||
      call.flag("transpose_y")) {
    return false;
  }
  Operands operands = {.value = call.input("y"), .result = call.output()};
  if (!match_masked_scores(plan, softmax->input("x"), scores, operands)) return false;
  emit_attention(operands, plan);
  return true;
}

}  // namespace russet::cpu
