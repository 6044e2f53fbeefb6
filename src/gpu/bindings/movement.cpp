// Ops that only move elements, and states. Most give a view, and so take no step.

#include <algorithm>

#include "gpu/bindings.h"
#include "ops/view_op.h"

namespace russet::gpu {
namespace {

void bind_reshape(const ops::Call& call, Lowering& plan) {
  plan.place(call.output(), plan.reshape(plan.read(call.input("x")), call.output_shape()));
}

void bind_transpose(const ops::Call& call, Lowering& plan) {
  Shape axes;
  for (const int64_t axis : call.integers("perm"))
    axes.push_back(ops::normalize_axis(axis, call.shape("x").rank()));
  plan.place(call.output(), with_axes(plan.read(call.input("x")), axes));
}

void bind_slice(const ops::Call& call, Lowering& plan) {
  const View part = sliced(plan.read(call.input("x")), ops::slice_of(call));
  plan.place(call.output(), plan.reshape(part, call.output_shape()));
}

void bind_split(const ops::Call& call, Lowering& plan) {
  const View x = plan.read(call.input("x"));
  const int axis = call.axis("axis", x.shape.rank());
  int64_t first = 0;
  for (size_t i = 0; i < call.op().outputs.size(); ++i) {
    const int64_t count = call.output_shape(i)[axis];
    plan.place(call.output(i), sliced(x, ops::Slice::whole(x.shape).along(axis, first, count)));
    first += count;
  }
}

void bind_tile(const ops::Call& call, Lowering& plan) {
  View x = plan.read(call.input("x"));
  const Shape result = call.output_shape();
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (x.shape[axis] == result[axis]) continue;
    Shape tiled = x.shape;
    tiled[axis] = result[axis];
    x.shape.insert(axis, result[axis] / x.shape[axis]);
    x.strides.insert(axis, 0);
    x = plan.reshape(x, tiled);
  }
  plan.place(call.output(), x);
}

/// Serves `stack` too, whose parts gain the axis.
void bind_concat(const ops::Call& call, Lowering& plan) {
  const View all = plan.temporary(call.output_shape());
  const int axis = call.axis("axis", all.shape.rank());
  const bool interleaves = call.has("interleave") && call.flag("interleave");
  int64_t first = 0;
  for (const ir::ValueId id : call.inputs("values")) {
    const View part = plan.read(id);
    const int64_t count = part.shape.rank() < all.shape.rank() ? 1 : part.shape[axis];
    const int64_t stride = interleaves ? std::ssize(call.inputs("values")) : 1;
    const View room = sliced(all, ops::Slice::whole(all.shape).along(axis, first, count, stride));
    plan.copy(plan.reshape(part, room.shape), room);
    first += interleaves ? 1 : count;
  }
  plan.place(call.output(), all);
}

bool has_one_type(const ops::Call& call) {
  const DType dtype = call.scope().type(call.output()).dtype;
  return std::ranges::all_of(call.inputs("values"),
                             [&](ir::ValueId id) { return call.scope().type(id).dtype == dtype; });
}

void bind_pad(const ops::Call& call, Lowering& plan) {
  const View x = plan.read(call.input("x"));
  const View all = plan.temporary(call.output_shape());
  const std::vector<int64_t> amounts = call.integers("pad");
  ops::Slice inside = ops::Slice::whole(x.shape);
  const int padded = static_cast<int>(amounts.size() / 2);
  for (int i = 0; i < padded; ++i) inside.start[x.shape.rank() - padded + i] = amounts[i + i];
  const Tensor filler = Tensor::of({}, {call.real("constant_val")}).as(call.dtype("x"));
  plan.copy(broadcast(plan.hold(filler), all.shape), all);
  plan.copy(x, sliced(all, inside));
  plan.place(call.output(), all);
}

ops::Slice updated_slice(const ops::Call& call) {
  const Shape shape = call.shape("x");
  return ops::Slicer(call).slice(shape, ops::per_axis(call, "begin", shape.rank()),
                                 ops::per_axis(call, "end", shape.rank()));
}

/// Otherwise the processor converts the update, or reports what is wrong with it.
bool update_fits(const ops::Call& call) {
  return call.dtype("x") == call.dtype("update") &&
         ops::Slicer(call).sliced_shape(updated_slice(call)) == call.shape("update");
}

/// Where in `x` each run's update starts. Empty if that is always the same.
OfRun<int64_t> follow_update(const ops::Call& call, const View& x, Lowering& plan) {
  if (call.scope().is_known(call.input("begin")) && call.scope().is_known(call.input("end")))
    return {};
  return [x, slicer = ops::Slicer(call), size = updated_slice(call).size,
          begin = plan.follow_integers(call, "begin"),
          end = plan.follow_integers(call, "end")](backend::Arguments arguments) {
    const View part = sliced(x, slicer.slice(x.shape, begin(arguments), end(arguments)));
    if (part.shape != size) throw backend::WrongGuess();
    return part.offset;
  };
}

void bind_slice_update(const ops::Call& call, Lowering& plan) {
  const View x = plan.read(call.input("x"));
  const ops::Slice slice = updated_slice(call);
  const View update = plan.reshape(plan.read(call.input("update")), slice.size);
  if (const ir::Operation* write = plan.write_back_of(call)) {
    plan.absorb(*write);
    return plan.write_state(write->input("input"), sliced(x, slice), update,
                            follow_update(call, x, plan));
  }
  const View all = plan.temporary(x.shape);
  plan.copy(x, all);
  plan.copy(update, sliced(all, slice), follow_update(call, all, plan));
  plan.place(call.output(), all);
}

void bind_read_state(const ops::Call& call, Lowering& plan) {
  plan.place(call.output(), plan.read(call.input("input")));
}

void bind_write_state(const ops::Call& call, Lowering& plan) {
  plan.write_state(call.input("input"), plan.read(call.input("input")),
                   plan.read(call.input("data")));
}

constexpr Binding kMovementBindings[] = {
    {"identity", bind_reshape},
    {"reshape", bind_reshape},
    {"reshape_like", bind_reshape},
    {"expand_dims", bind_reshape},
    {"squeeze", bind_reshape},
    {"flatten2d", bind_reshape},
    {"transpose", bind_transpose},
    {"slice_by_index", bind_slice},
    {"slice_by_size", bind_slice},
    {"crop", bind_slice},
    {"split", bind_split},
    {"tile", bind_tile, [](const ops::Call& call) { return call.shape("x").rank() < kMaxRank; }},
    {"concat", bind_concat, has_one_type},
    {"stack", bind_concat, has_one_type},
    {"pad", bind_pad,
     [](const ops::Call& call) { return has_float_x(call) && call.text("mode") == "constant"; }},
    {"slice_update", bind_slice_update, update_fits},
    // Its result is known, and the lowering checks that its input has that shape.
    {"shape", [](const ops::Call&, Lowering&) {}},
    {"read_state", bind_read_state},
    {"write_state", bind_write_state},
};

}  // namespace

bool bind_as_moving_view(const ops::Call& call, Lowering& plan) {
  if (!call.has("x") || !(plan.is_moving(call.input("x")) || ops::has_guessed_bounds(call)))
    return false;
  const std::optional<ops::ViewOp> op = ops::view_op_of(call);
  if (!op) return false;
  const MovingView x = plan.follow(call.input("x"));
  ops::ViewOp::Lists examples;
  for (size_t i = 0; i < op->parameters.size(); ++i)
    examples[i] = Shape(call.integers(op->parameters[i]));
  const std::optional<ops::StridedView> example = op->apply(x.example, examples);
  if (!example) return false;

  std::vector<OfRun<Shape>> lists;
  for (const std::string_view parameter : op->parameters)
    lists.push_back(plan.follow_integers(call, parameter));
  const auto latest = [x, lists, apply = op->apply,
                       rank = example->shape.rank()](backend::Arguments arguments) {
    ops::ViewOp::Lists given;
    for (size_t i = 0; i < lists.size(); ++i) given[i] = lists[i](arguments);
    const std::optional<ops::StridedView> view = apply(x.latest(arguments), given);
    if (!view || view->shape.rank() != rank || view->shape.count() == 0)
      throw backend::WrongGuess();
    return *view;
  };
  plan.place(call.output(), MovingView{x.region, x.storage, *example, latest});
  return true;
}

std::span<const Binding> movement_bindings() { return kMovementBindings; }

}  // namespace russet::gpu
