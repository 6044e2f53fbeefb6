#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "cpu/attention.h"
#include "cpu/bindings.h"
#include "cpu/epilogues.h"
#include "cpu/integer_products.h"
#include "cpu/matrices.h"
#include "cpu/stored_weights.h"

namespace russet::cpu {
namespace {

/// A stack of products, each of [rows, depth] and [depth, columns].
struct Products {
  Shape stack;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  Matrices left;
  Matrices right;
  /// Its rows are contiguous.
  Matrices result;

  int64_t flops() const { return product_flops(stack.count() * rows * columns, depth); }
};

/// Makes a stack's last axes into rows, as far as they share the right side and are evenly spaced.
void merge_rows(Products& p) {
  for (int axis = p.stack.rank() - 1; axis >= 0; p.stack.erase(axis--)) {
    if (p.stack[axis] == 1) continue;
    const auto continues = [&](const Matrices& m) {
      return p.rows == 1 || m.stack_strides[axis] == p.rows * m.row_stride;
    };
    if (p.right.stack_strides[axis] != 0 || !continues(p.left) || !continues(p.result)) return;
    if (p.rows == 1) {
      p.left.row_stride = p.left.stack_strides[axis];
      p.result.row_stride = p.result.stack_strides[axis];
    }
    p.rows *= p.stack[axis];
  }
}

/// iOS17 lets an integer product have a constant of floats, without saying how fractions round.
void require_whole_numbers(const ops::Scope& scope, ir::ValueId value) {
  if (!is_float(scope.type(value).dtype)) return;
  const Tensor given = scope.value(value).as(DType::fp32);
  for (const float number : given.values<float>()) {
    require(number == std::trunc(number) && std::abs(number) < 0x1p31F,
            "the result is int32, but an operand holds {}", number);
  }
}

/// Exact, and wrapping.
void emit_int32(const ops::Call& call, const Products& p, Lowering& plan) {
  ir::for_each_use(call.op(),
                   [&](ir::ValueId value) { require_whole_numbers(plan.scope(), value); });
  const In<int32_t> left = plan.read<int32_t>(p.left.value, p.left.layout);
  const In<int32_t> right = plan.read<int32_t>(p.right.value, p.right.layout);
  const In<int32_t> bias = plan.read_optional<int32_t>(call, "bias");
  const Out<int32_t> result = plan.write<int32_t>(p.result.value, p.result.layout);
  const auto multiply_row = [=](const Frame& frame, int64_t matrix, int64_t row) {
    const int32_t* x = frame[left] + p.left.start(p.stack, matrix) + row * p.left.row_stride;
    const int32_t* y = frame[right] + p.right.start(p.stack, matrix);
    int32_t* sums = frame[result] + p.result.start(p.stack, matrix) + row * p.result.row_stride;
    for (int64_t c = 0; c < p.columns; ++c) {
      int32_t sum = frame[bias] != nullptr ? frame[bias][c] : 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        const int32_t weight = y[k * p.right.row_stride + c * p.right.column_stride];
        sum = wrapping_add(sum, wrapping_mul(x[k * p.left.column_stride], weight));
      }
      sums[c] = sum;
    }
  };
  const int64_t grain = ceil_div(1 << 14, std::max<int64_t>(p.depth * p.columns, 1));
  plan.emit(
      [=](const Frame& frame) {
        frame.pool.split(p.stack.count() * p.rows, grain, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) multiply_row(frame, i / p.rows, i % p.rows);
        });
      },
      p.flops());
}

void emit_products(const ops::Call& call, Products p, Lowering& plan) {
  merge_rows(p);
  if (!is_float(plan.scope().type(call.output()).dtype)) return emit_int32(call, p, plan);

  const In<float> left = plan.read<float>(p.left.value, p.left.layout);
  const PlannedWeights right = weights_of(plan, p.right);
  const PlannedEpilogue epilogue(plan, call, p.result.layout, p.result.row_stride);
  plan.emit(
      [=](const Frame& frame) {
        const auto product_at = [&](int64_t index) {
          kernels::Product product = {.rows = p.rows,
                                      .depth = p.depth,
                                      .columns = p.columns,
                                      .inputs = {frame[left] + p.left.start(p.stack, index),
                                                 {p.left.row_stride},
                                                 {p.left.column_stride}},
                                      .weights = right.in(frame, p.right.start(p.stack, index)),
                                      .epilogue = epilogue.in(frame)};
          product.epilogue.origin = p.result.start(p.stack, index);
          return product;
        };
        kernels::multiply(p.stack.count(), product_at, frame.pool);
      },
      p.flops());
}

/// The left side of a product with so many columns. Rows that are not contiguous are slower to
/// read, so they are copied if they will be read many times.
Matrices left_side(const Lowering& plan, ir::ValueId value, int row, int column, int stack_rank,
                   int64_t columns) {
  const Matrices found = matrices_in_place(plan, value, row, column, stack_rank);
  if (found.column_stride == 1 || columns <= 128) return found;
  Shape order = Layout().order(plan.scope().shape(value).rank());
  order.erase(column);
  order.push_back(column);
  return matrices_of(plan, value, Layout(order), row, column, stack_rank);
}

void bind_linear(const ops::Call& call, Lowering& plan) {
  const Shape weight = call.shape("weight");
  const int last = call.shape("x").rank() - 1;
  const Shape stack = call.shape("x").slice(0, last);
  if (emit_integer_product(call, {stack.count(), weight[1]}, 1, {}, plan)) return;
  emit_products(
      call,
      {stack, 1, weight[1], weight[0], matrices_of(plan, call.input("x"), {}, -1, last, last),
       matrices_in_place(plan, call.input("weight"), 1, 0, last),
       matrices_of(plan, call.output(), {}, -1, last, last)},
      plan);
}

/// The axes of a matmul's operand that are its rows and its columns.
struct MatrixAxes {
  int row;
  int column;
};

MatrixAxes axes_of(int rank, bool transposed) {
  return transposed ? MatrixAxes{rank - 1, rank - 2} : MatrixAxes{rank - 2, rank - 1};
}

/// Whether a matmul's weight is its `x`, and is smaller than the floats that a left side must be.
bool has_narrow_weight_on_left(const ops::Call& call, const Lowering& plan) {
  const ir::ValueId x = call.input("x");
  if (call.shape("x").rank() < 2 || plan.scope().is_constant(call.input("y"))) return false;
  const auto weight = stored_weight(plan, x, stored_layout(plan, x));
  return weight && weight->codes.dtype() != DType::fp32;
}

void bind_matmul(const ops::Call& call, Lowering& plan) {
  if (emit_written_attention(call, plan)) return;
  const Shape x = call.shape("x");
  const Shape y = call.shape("y");
  const Shape result = call.output_shape();
  // A vector is a row on the left and a column on the right; the result then lacks that axis.
  const MatrixAxes left = axes_of(x.rank(), call.flag("transpose_x"));
  const MatrixAxes right = axes_of(y.rank(), y.rank() == 1 || call.flag("transpose_y"));
  const int rank = std::max({x.rank(), y.rank(), 2}) - 2;
  const int64_t columns = right.column < 0 ? 1 : y[right.column];
  if (has_narrow_weight_on_left(call, plan)) {  // Computes the result's transpose.
    Shape order = Layout().order(result.rank());
    std::swap(order[rank], order[result.rank() - 1]);
    return emit_products(
        call,
        {result.slice(0, rank), columns, x[left.column], x[left.row],
         left_side(plan, call.input("y"), right.column, right.row, rank, x[left.row]),
         matrices_in_place(plan, call.input("x"), left.column, left.row, rank),
         matrices_of(plan, call.output(), Layout(order), right.column < 0 ? -1 : rank + 1, rank,
                     rank)},
        plan);
  }
  emit_products(call,
                {result.slice(0, rank), left.row < 0 ? 1 : x[left.row], x[left.column], columns,
                 left_side(plan, call.input("x"), left.row, left.column, rank, columns),
                 matrices_in_place(plan, call.input("y"), right.row, right.column, rank),
                 matrices_of(plan, call.output(), {}, left.row < 0 ? -1 : rank,
                             right.column < 0 ? -1 : result.rank() - 1, rank)},
                plan);
}

/// The matrices lie along the axes -3 and -1.
void bind_einsum(const ops::Call& call, Lowering& plan) {
  const auto values = call.inputs("values");
  const Shape result = call.output_shape();
  const int row = result.rank() - 3;
  const int column = result.rank() - 1;
  Shape stack = result.slice(0, column);
  stack.erase(row);
  emit_products(call,
                {stack, result[row], plan.scope().shape(values[0]).back(), result.back(),
                 left_side(plan, values[0], row, column, stack.rank(), result.back()),
                 matrices_in_place(plan, values[1], row, column, stack.rank()),
                 matrices_of(plan, call.output(), {}, row, column, stack.rank())},
                plan);
}

}  // namespace

void bind_linear_algebra_ops(Bindings& bindings) {
  bindings.add("einsum", bind_einsum);
  bindings.add("linear", bind_linear);
  bindings.add("matmul", bind_matmul);
  bindings.add("scaled_dot_product_attention", bind_attention);
}

}  // namespace russet::cpu
