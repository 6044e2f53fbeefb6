#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/axes.h"
#include "ops/families.h"
#include "ops/reshape.h"
#include "ops/slice.h"

namespace russet::ops {
namespace {

Types like_x(const Call& call, const Shape& shape) { return {{call.dtype("x"), shape}}; }

Types reshaped(const Call& call, const Shape& shape) {
  require(shape.is_fixed() && shape.count() == call.shape("x").count(), "cannot reshape {} to {}",
          call.shape("x"), shape);
  return like_x(call, shape);
}

/// A Python slice bound.
int bound(int64_t index, int rank) {
  return static_cast<int>(std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank));
}

Types reshape(const Call& call) {
  const Shape from = call.shape("x");
  const Shape shape(call.integers("shape"));
  const bool copies_size =
      std::count(shape.begin(), shape.end(), 0) > 0 && (from.count() > 0 || !shape.is_fixed());
  require(!copies_size || call.opset() >= ir::Opset::ios17 || shape.rank() == from.rank(),
          "before iOS17, a 0 in the shape {} needs the rank of {}", shape, from);
  return like_x(call, reshaped_shape(from, shape));
}

Types reshape_like(const Call& call) {
  const auto references = call.inputs("ref_tensors");
  const auto scalar = [&](std::string_view parameter, size_t index) {
    const auto values = call.inputs(parameter);
    require(values.size() == references.size(), "'{}' must have {} values, not {}", parameter,
            references.size(), values.size());
    const Tensor value = call.scope().value(values[index]).as(DType::int64);
    require(value.count() == 1, "'{}' must hold scalars", parameter);
    return value.values<int64_t>()[0];
  };
  Shape shape;
  for (size_t i = 0; i < references.size(); ++i) {
    const Shape reference = call.scope().shape(references[i]);
    const int rank = reference.rank();
    const int first = bound(scalar("begins", i), rank);
    const int last = scalar("end_masks", i) != 0 ? rank : bound(scalar("ends", i), rank);
    shape.append(reference.slice(first, std::max(first, last)));
  }
  return reshaped(call, shape);
}

Types expand_dims(const Call& call) {
  return like_x(call, expanded_shape(call.shape("x"), Shape(call.integers("axes"))));
}

Types squeeze(const Call& call) {
  const Shape from = call.shape("x");
  const Shape axes = call.has("axes") ? Shape(call.integers("axes")) : axes_from(0, from.rank());
  return like_x(call, squeezed_shape(from, axes));
}

Types flatten2d(const Call& call) {
  const Shape shape = call.shape("x");
  const int axis = bound(call.integer("axis"), shape.rank());
  return like_x(call, {shape.slice(0, axis).count(), shape.slice(axis).count()});
}

Types transpose(const Call& call) {
  Shape unused = call.shape("x");
  Shape shape;
  for (const int64_t axis : per_axis(call, "perm", unused.rank())) {
    int64_t& size = unused[normalize_axis(axis, unused.rank())];
    require(size != Shape::kUnknown, "'perm' names the axis {} twice", axis);
    shape.push_back(size);
    size = Shape::kUnknown;
  }
  return like_x(call, shape);
}

Shape image_shape(const Call& call) {
  const Shape shape = call.shape("x");
  require(shape.rank() == 4, "'x' must have rank 4, not the shape {}", shape);
  return shape;
}

int64_t positive(const Call& call, std::string_view parameter) {
  const int64_t value = call.integer(parameter);
  require(value > 0, "'{}' must be positive, not {}", parameter, value);
  return value;
}

int64_t divided(int64_t size, int64_t block) {
  require(size >= 0 && size % block == 0, "a size of {} does not divide into blocks of {}", size,
          block);
  return size / block;
}

Types to_space(const Call& call, std::string_view parameter) {
  const Shape x = image_shape(call);
  const int64_t block = positive(call, parameter);
  return like_x(call, {x[0], divided(x[1], checked_mul(block, block)), checked_mul(x[2], block),
                       checked_mul(x[3], block)});
}

Types to_depth(const Call& call, std::string_view parameter) {
  const Shape x = image_shape(call);
  const int64_t block = positive(call, parameter);
  return like_x(call, {x[0], checked_mul(x[1], checked_mul(block, block)), divided(x[2], block),
                       divided(x[3], block)});
}

Shape block_shape(const Call& call) {
  const Shape block = per_axis(call, "block_shape", 2);
  require(block[0] > 0 && block[1] > 0, "'block_shape' must be positive, not {} by {}", block[0],
          block[1]);
  return block;
}

/// The sum of the two margins of the height, and that of the width.
Shape margins(const Call& call, std::string_view parameter) {
  const Shape sides = per_axis(call, parameter, 4);
  require(sides.is_fixed(), "'{}' must not be negative", parameter);
  return {checked_add(sides[0], sides[1]), checked_add(sides[2], sides[3])};
}

Types space_to_batch(const Call& call) {
  const Shape x = image_shape(call);
  const Shape block = block_shape(call);
  const Shape padding = margins(call, "paddings");
  return like_x(call, {checked_mul(x[0], block.count()), x[1],
                       divided(checked_add(x[2], padding[0]), block[0]),
                       divided(checked_add(x[3], padding[1]), block[1])});
}

Types batch_to_space(const Call& call) {
  const Shape x = image_shape(call);
  const Shape block = block_shape(call);
  const Shape crop = margins(call, "crops");
  const Shape shape = {divided(x[0], block.count()), x[1], checked_mul(x[2], block[0]) - crop[0],
                       checked_mul(x[3], block[1]) - crop[1]};
  require(shape.is_fixed(), "'crops' removes more than there is");
  return like_x(call, shape);
}

Types sliding_windows(const Call& call) {
  Shape shape = call.shape("x");
  const int axis = call.axis("axis", shape.rank());
  const int64_t size = positive(call, "size");
  require(size <= shape[axis], "a window of {} does not fit a size of {}", size, shape[axis]);
  shape[axis] = (shape[axis] - size) / positive(call, "stride") + 1;
  shape.insert(axis + 1, size);
  return like_x(call, shape);
}

/// Whether the result has the axis too, after the same fixed sizes.
bool keeps_axes_before(const Call& call, int axis) {
  const Shape from = call.shape("x");
  const Shape to = call.output_shape();
  return std::min(from.rank(), to.rank()) > axis && from.slice(0, axis).is_fixed() &&
         from.slice(0, axis) == to.slice(0, axis);
}

}  // namespace

void define_reshaping_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("identity", ios15, "x: any", same_as_x);
  registry.add("reshape", ios15, "x: any, shape: int known", reshape);
  registry.add("reshape_like", ios16,
               "x: any, ref_tensors...: any shape, begins...: int32 const, ends...: int32 const, "
               "end_masks...: bool const",
               reshape_like);
  registry.add("expand_dims", ios15, "x: any, axes: int32 const", expand_dims);
  registry.add("squeeze", ios15, "x: any, axes?: int32 const", squeeze);
  registry.add("flatten2d", ios15, "x: any, axis: int32 const = 1", flatten2d);
  registry.add("transpose", ios15, "x: any, perm: int32 const", transpose);
  registry.add("depth_to_space", ios15, "x: float, block_size: int32 const",
               [](const Call& call) { return to_space(call, "block_size"); });
  registry.add("space_to_depth", ios15, "x: float, block_size: int32 const",
               [](const Call& call) { return to_depth(call, "block_size"); });
  registry.add("pixel_shuffle", ios15, "x: float, upscale_factor: int32 const",
               [](const Call& call) { return to_space(call, "upscale_factor"); });
  registry.add("pixel_unshuffle", ios16, "x: float, downscale_factor: uint32|int32 const",
               [](const Call& call) { return to_depth(call, "downscale_factor"); });
  registry.add("space_to_batch", ios15, "x: float, block_shape: int32 const, paddings: int32 const",
               space_to_batch);
  registry.add("batch_to_space", ios15, "x: float, block_shape: int32 const, crops: int32 const",
               batch_to_space);
  registry.add("sliding_windows", ios15,
               "x: any, axis: int32 const, size: int32 const, stride: int32 const = 1",
               sliding_windows);

  for (const auto trait :
       {&Traits::passes_on, &Traits::keeps_error_small, &Traits::carries_masks}) {
    registry.mark(trait, {"expand_dims", "identity", "reshape", "squeeze", "transpose"});
  }
  registry.mark(&Traits::copies, {"identity"});
  registry.traits("identity").commutes_with_scales = along_any_axis;
  for (const char* op : {"reshape", "squeeze"}) {
    registry.traits(op).commutes_with_scales = keeps_axes_before;
  }
}

}  // namespace russet::ops
