#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/axes.h"
#include "ops/families.h"
#include "ops/slice.h"

namespace russet::ops {
namespace {

Types sliced(const Call& call) { return {{call.dtype("x"), slice_of(call).size}}; }

Types slice_by_index(const Call& call) {
  return {{call.dtype("x"), Slicer(call).sliced_shape(slice_of(call))}};
}

/// The bounds are data, so that writing to a new place in a cache needs no new plan. The binding
/// therefore checks the shape of the update.
Types slice_update(const Call& call) {
  const TensorType x = call.type("x");
  require(call.dtype("update") == x.dtype, "'update' must be {}, not {}", x.dtype,
          call.dtype("update"));
  for (const std::string_view bounds : {"begin", "end"}) {
    require(call.shape(bounds).count() == x.shape.rank(), "'{}' must have {} values, not {}",
            bounds, x.shape.rank(), call.shape(bounds).count());
  }
  return {x};
}

Types split(const Call& call) {
  const TensorType x = call.type("x");
  const int axis = call.axis("axis", x.shape.rank());
  // An op that is being built has no outputs yet.
  const int64_t outputs = std::max<int64_t>(std::ssize(call.op().outputs), 1);
  const int64_t parts =
      call.has("split_sizes") ? call.shape("split_sizes").count() : call.integer("num_splits");
  require(parts == outputs, "{} parts do not match {} outputs", parts, outputs);
  Types types;
  int64_t total = 0;
  for (const int64_t size :
       call.integers("split_sizes", static_cast<int>(parts), x.shape[axis] / parts)) {
    require(size >= 0, "'split_sizes' holds the negative size {}", size);
    types.emplace_back(x).shape[axis] = size;
    total = checked_add(total, size);
  }
  require(total == x.shape[axis], "{} parts with a total of {} do not make up a size of {}", parts,
          total, x.shape[axis]);
  return types;
}

/// The type that all of `values` have, but for their size along `free_axis`.
TensorType common_type(const Call& call, int free_axis = -1) {
  const TensorType first = call.type("values");
  for (const ir::ValueId value : call.inputs("values")) {
    const TensorType type = call.scope().type(value);
    Shape shape = type.shape;
    if (free_axis >= 0 && free_axis < shape.rank()) shape[free_axis] = first.shape[free_axis];
    require(type.dtype == first.dtype && shape == first.shape, "cannot join {} {} and {} {}",
            first.dtype, first.shape, type.dtype, type.shape);
  }
  return first;
}

Types stack(const Call& call) {
  TensorType type = common_type(call);
  type.shape.insert(call.axis("axis", type.shape.rank() + 1), std::ssize(call.inputs("values")));
  return {type};
}

Types concat(const Call& call) {
  const int rank = call.shape("values").rank();
  if (rank == 0) return stack(call);
  const int axis = call.axis("axis", rank);
  TensorType type = common_type(call, call.flag("interleave") ? -1 : axis);
  type.shape[axis] = 0;
  for (const ir::ValueId value : call.inputs("values")) {
    type.shape[axis] = checked_add(type.shape[axis], call.scope().shape(value)[axis]);
  }
  return {type};
}

Types pad(const Call& call) {
  TensorType type = call.type("x");
  const std::string mode = call.text("mode");
  require(mode == "constant" || mode == "reflect" || mode == "replicate",
          "'mode' must be constant, reflect or replicate, not '{}'", mode);
  const std::vector<int64_t> amounts = call.integers("pad");
  const int64_t count = std::ssize(amounts);
  require(count % 2 == 0 && count / 2 <= type.shape.rank(),
          "'pad' must hold pairs for at most {} axes, not {} values", type.shape.rank(), count);
  const Shape shape = type.shape;
  for (int i = 0; i < count; ++i) {
    const int axis = shape.rank() - static_cast<int>(count / 2) + i / 2;
    const int64_t amount = amounts[i];
    require(amount >= 0, "'pad' holds the negative amount {}", amount);
    require(amount == 0 || mode == "constant" || shape[axis] > (mode == "reflect" ? amount : 0),
            "cannot {} {} elements from a size of {}", mode, amount, shape[axis]);
    type.shape[axis] = checked_add(type.shape[axis], amount);
  }
  return {type};
}

Types tile(const Call& call) {
  TensorType type = call.type("x");
  const Shape repeats = per_axis(call, "reps", type.shape.rank());
  for (int axis = 0; axis < repeats.rank(); ++axis) {
    require(repeats[axis] >= 0, "'reps' holds the negative count {}", repeats[axis]);
    type.shape[axis] = checked_mul(type.shape[axis], repeats[axis]);
  }
  return {type};
}

Types reverse(const Call& call) {
  chosen_axes(call);
  return same_as_x(call);
}

Types reverse_sequence(const Call& call) {
  const Shape shape = call.shape("x");
  const int batch_axis = call.axis("batch_axis", shape.rank());
  require(batch_axis != call.axis("seq_axis", shape.rank()),
          "'batch_axis' and 'seq_axis' are both {}", batch_axis);
  require(call.shape("lengths") == Shape{shape[batch_axis]},
          "'lengths' must have the shape [{}], not {}", shape[batch_axis], call.shape("lengths"));
  return same_as_x(call);
}

}  // namespace

void define_slicing_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("slice_by_index", ios15,
               "x: any, begin: int8|int16|int32 known, end: int8|int16|int32 known, "
               "stride?: int8|int16|int32 const, begin_mask?: bool const, end_mask?: bool const, "
               "squeeze_mask?: bool const",
               slice_by_index);
  registry.add("slice_update", ios18,
               "x: any, update: any, begin: int8|int16|int32, end: int8|int16|int32, "
               "stride?: int8|int16|int32 const, begin_mask?: bool const, end_mask?: bool const, "
               "squeeze_mask?: bool const",
               slice_update);
  registry.add("slice_by_size", ios15,
               "x: any, begin: int8|int16|int32 known, size: int8|int16|int32 known", sliced);
  registry.add("crop", ios15, "x: float, crop_height: int32 const, crop_width: int32 const",
               sliced);
  registry.add("split", ios15,
               "x: any, num_splits?: int32 const, split_sizes?: int32 const, axis: int32 const",
               split);
  registry.add("concat", ios15, "values...: any, axis: int32 const, interleave: bool const = false",
               concat);
  registry.add("stack", ios15, "values...: any, axis: int32 const", stack);
  registry.add("pad", ios15,
               "x: number, pad: int32 known, mode: string const = constant, "
               "constant_val: number const = 0",
               pad);
  registry.add("tile", ios15, "x: any, reps: int32 known", tile);
  registry.add("reverse", ios15, "x: any, axes?: int32 const", reverse);
  registry.add("reverse_sequence", ios15,
               "x: any, lengths: int8|int16|int32, seq_axis: int32 const = 0, "
               "batch_axis: int32 const = 0",
               reverse_sequence);

  registry.mark(&Traits::passes_on, {"slice_by_index", "slice_by_size", "split"});
  registry.mark(&Traits::keeps_error_small,
                {"concat", "pad", "slice_by_index", "slice_by_size", "split"});
  registry.mark(&Traits::carries_masks,
                {"concat", "pad", "slice_by_index", "slice_by_size", "tile"});
  registry.mark(&Traits::concatenates, {"concat"});
}

}  // namespace russet::ops
