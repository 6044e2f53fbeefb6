#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "cpu/bindings.h"
#include "cpu/moves.h"
#include "cpu/states.h"
#include "ops/axes.h"

namespace russet::cpu {
namespace {

/// The op's output, in the layout of its input `x` if the two have one rank.
Region write_like_x(const ops::Call& call, Lowering& plan, size_t index = 0) {
  const bool same_rank = call.output_shape(index).rank() == call.shape("x").rank();
  return write_region(plan, call.output(index),
                      same_rank ? plan.layout_of(call.input("x")) : Layout());
}

void slice(const ops::Call& call, Lowering& plan) {
  const Region x = read_region(plan, call.input("x"));
  const Region y = write_like_x(call, plan);
  emit_moves(plan, {{x[ops::slice_of(call)].seen_as(y.shape), y}});
}

/// Where a slice_update puts its update, which each run decides.
class UpdatedPart {
 public:
  UpdatedPart(const ops::Call& call, Lowering& plan)
      : slicer_(call),
        update_(call.shape("update")),
        begin_(plan.read<int32_t>(call.input("begin"))),
        end_(plan.read<int32_t>(call.input("end"))) {}

  /// In the shape of the update.
  Region of(const Region& x, const Frame& frame) const {
    const auto bounds = [&](In<int32_t> buffer) {
      Shape values;
      for (int axis = 0; axis < x.shape.rank(); ++axis) values.push_back(frame[buffer][axis]);
      return values;
    };
    const ops::Slice slice = slicer_.slice(x.shape, bounds(begin_), bounds(end_));
    if (slicer_.sliced_shape(slice) != update_) {
      fail(ErrorCode::bad_argument, "an update of shape {} does not fit the slice {} of {}",
           update_, slicer_.sliced_shape(slice), x.shape);
    }
    return x[slice].seen_as(update_);
  }

 private:
  ops::Slicer slicer_;
  Shape update_;
  In<int32_t> begin_;
  In<int32_t> end_;
};

void slice_update(const ops::Call& call, Lowering& plan) {
  const Region update = read_region(plan, call.input("update"));
  const UpdatedPart part(call, plan);
  if (const auto state = PlannedState::updated_by(call, "x", plan)) {
    const Region whole = {0, call.shape("x"), call.shape("x").strides()};
    return plan.emit(
        [=, state = *state, dtype = compute_dtype(call.dtype("x"))](const Frame& frame) {
          const Region to = part.of(whole, frame);
          state.write(frame, to.offset, to.strides,
                      {frame.buffers[update.buffer], dtype, update.shape, update.strides});
        });
  }
  const Region x = read_region(plan, call.input("x"));
  Region y = x;
  y.buffer = plan.overwrite(call.output(), In<Word>{x.buffer}, plan.layout_of(call.input("x"))).id;
  plan.emit([=](const Frame& frame) {
    const Region to = part.of(y, frame);
    if (frame.buffers[x.buffer] != frame.buffers[y.buffer]) Move{x, y}.run(frame);
    Move{update, to}.run(frame);
  });
}

void split(const ops::Call& call, Lowering& plan) {
  const Region x = read_region(plan, call.input("x"));
  const int axis = call.axis("axis", x.shape.rank());
  std::vector<Move> moves;
  int64_t first = 0;
  for (size_t i = 0; i < call.op().outputs.size(); ++i) {
    const Region part = write_like_x(call, plan, i);
    moves.push_back({x.along(axis, first, part.shape[axis]), part});
    first += part.shape[axis];
  }
  emit_moves(plan, std::move(moves));
}

/// concat and stack. A concatenation takes the layout of its largest part.
void join(const ops::Call& call, Lowering& plan) {
  const auto values = call.inputs("values");
  const int rank = call.output_shape().rank();
  const bool stacks = call.shape("values").rank() < rank;
  const bool interleaves = !stacks && call.flag("interleave");
  const int axis = call.axis("axis", rank);
  const ir::ValueId largest = *std::max_element(values.begin(), values.end(), [&](auto a, auto b) {
    return call.scope().shape(a).count() < call.scope().shape(b).count();
  });
  const Region y = write_region(plan, call.output(), stacks ? Layout() : plan.layout_of(largest));
  std::vector<Move> moves;
  int64_t first = 0;
  for (const ir::ValueId value : values) {
    Region part = read_region(plan, value);
    if (stacks) part = part.with_axis(axis, 1, 0);
    const int64_t size = part.shape[axis];
    moves.push_back({part, y.along(axis, first, size, interleaves ? std::ssize(values) : 1)});
    first += interleaves ? 1 : size;
  }
  emit_moves(plan, std::move(moves));
}

/// Copies `x` to the interior, then grows that to the full size, one axis at a time.
void pad(const ops::Call& call, Lowering& plan) {
  const Region x = read_region(plan, call.input("x"));
  const Region y = write_like_x(call, plan);
  const Region constant = scalar_region(plan, call, "constant_val");
  const std::string mode = call.text("mode");
  const int rank = x.shape.rank();
  std::vector<int64_t> amounts = call.integers("pad");
  amounts.insert(amounts.begin(), size_t{2} * rank - amounts.size(), 0);

  ops::Slice filled = ops::Slice::whole(x.shape);
  for (int axis = 0; axis < rank; ++axis) filled.start[axis] = amounts[size_t{2} * axis];
  std::vector<Move> moves = {{x, y[filled]}};
  for (int axis = rank - 1; axis >= 0; --axis) {
    const int64_t before = filled.start[axis];
    const int64_t last = before + x.shape[axis] - 1;
    filled = filled.along(axis, 0, y.shape[axis]);
    const Region lines = y[filled];
    // `mirrored` is the position that the margin's first element reflects.
    const auto add_margin = [&](int64_t first, int64_t count, int64_t edge, int64_t mirrored) {
      if (count == 0) return;
      const Region margin = lines.along(axis, first, count);
      Region source = constant.repeated(margin.shape);
      if (mode == "reflect") source = lines.along(axis, mirrored, count, -1);
      if (mode == "replicate") source = lines.along(axis, edge, count, 0);
      moves.push_back({source, margin});
    };
    add_margin(0, before, before, 2 * before);
    add_margin(last + 1, y.shape[axis] - last - 1, last, last - 1);
  }
  emit_moves(plan, std::move(moves));
}

/// Broadcasts the axes of size 1 as it copies `x` to a corner, then repeats that along the others.
void tile(const ops::Call& call, Lowering& plan) {
  Region x = read_region(plan, call.input("x"));
  const Region y = write_like_x(call, plan);
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (x.shape[axis] == 1) x = x.along(axis, 0, y.shape[axis], 0);
  }
  ops::Slice filled = ops::Slice::whole(x.shape);
  std::vector<Move> moves = {{x, y[filled]}};
  for (int axis = x.shape.rank() - 1; axis >= 0; --axis) {
    const int64_t size = x.shape[axis];
    if (size == y.shape[axis]) continue;
    const Region copies = y[filled.along(axis, size, y.shape[axis] - size)].split(axis, size);
    moves.push_back({y[filled].with_axis(axis, copies.shape[axis], 0), copies});
    filled.size[axis] = y.shape[axis];
  }
  emit_moves(plan, std::move(moves));
}

void reverse(const ops::Call& call, Lowering& plan) {
  const Region x = read_region(plan, call.input("x"));
  ops::Slice slice = ops::Slice::whole(x.shape);
  for (const int64_t chosen : ops::chosen_axes(call)) {
    const auto axis = static_cast<int>(chosen);
    slice = slice.along(axis, x.shape[axis] - 1, x.shape[axis], -1);
  }
  emit_moves(plan, {{x[slice], write_like_x(call, plan)}});
}

void reverse_sequence(const ops::Call& call, Lowering& plan) {
  const Region x = read_region(plan, call.input("x"));
  const auto lengths = plan.read<int32_t>(call.input("lengths"));
  const Region y = write_like_x(call, plan);
  const int batch_axis = call.axis("batch_axis", x.shape.rank());
  const int axis = call.axis("seq_axis", x.shape.rank());
  plan.emit([=](const Frame& frame) {
    Move{x, y}.run(frame);
    for (int64_t batch = 0; batch < x.shape[batch_axis]; ++batch) {
      const int64_t length = frame[lengths][batch];
      if (length < 0 || length > x.shape[axis]) {
        fail(ErrorCode::bad_argument, "the length {} is out of range for a size of {}", length,
             x.shape[axis]);
      }
      Move{x.along(batch_axis, batch, 1).along(axis, length - 1, length, -1),
           y.along(batch_axis, batch, 1).along(axis, 0, length)}
          .run(frame);
    }
  });
}

}  // namespace

void bind_slicing_ops(Bindings& bindings) {
  bindings.add("slice_by_index", slice);
  bindings.add("slice_by_size", slice);
  bindings.add("crop", slice);
  bindings.add("slice_update", slice_update);
  bindings.add("split", split);
  bindings.add("concat", join);
  bindings.add("stack", join);
  bindings.add("pad", pad);
  bindings.add("tile", tile);
  bindings.add("reverse", reverse);
  bindings.add("reverse_sequence", reverse_sequence);
}

}  // namespace russet::cpu
