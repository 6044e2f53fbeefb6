#include "base/fail.h"
#include "ops/families.h"

// Each scatter writes where the gather of its name reads, so its updates have that gather's shape.

namespace russet::ops {
namespace {

/// The shape of the elements of `data` that the op's indices select.
using Selection = Shape (*)(const Call& call, const Shape& data);

/// The number of leading axes that the data and the indices share, which is at most `limit`.
int batch_dims(const Call& call, const Shape& data, int limit) {
  const Shape indices = call.shape("indices");
  const int64_t count = call.has("batch_dims") ? call.integer("batch_dims") : 0;
  require(0 <= count && count <= limit && count <= data.rank() && count <= indices.rank(),
          "'batch_dims' of {} is out of range for the shape {} and the indices {}", count, data,
          indices);
  const auto dims = static_cast<int>(count);
  require(data.slice(0, dims) == indices.slice(0, dims),
          "the shape {} and the indices {} differ in their first {} sizes", data, indices, dims);
  return dims;
}

Shape slices(const Call& call, const Shape& data) {
  const int axis = call.axis("axis", data.rank());
  Shape shape = data.slice(0, axis);
  shape.append(call.shape("indices").slice(batch_dims(call, data, axis)));
  shape.append(data.slice(axis + 1));
  return shape;
}

Shape along_axis(const Call& call, const Shape& data) {
  const Shape indices = call.shape("indices");
  const int axis = call.axis("axis", data.rank());
  Shape expected = data;
  if (axis < indices.rank()) expected[axis] = indices[axis];
  require(indices == expected, "the indices {} must match the shape {} except along axis {}",
          indices, data, axis);
  return indices;
}

Shape by_coordinates(const Call& call, const Shape& data) {
  const Shape indices = call.shape("indices");
  require(indices.rank() > 0, "'indices' must not be a scalar");
  const int batch = batch_dims(call, data, indices.rank() - 1);
  require(indices.back() <= data.rank() - batch, "{} coordinates are too many for the shape {}",
          indices.back(), data.slice(batch));
  Shape shape = indices.slice(0, indices.rank() - 1);
  shape.append(data.slice(batch + static_cast<int>(indices.back())));
  return shape;
}

template <Selection selection>
Types gather(const Call& call) {
  return {{call.dtype("x"), selection(call, call.shape("x"))}};
}

template <Selection selection>
Types scatter(const Call& call) {
  const TensorType data = call.type("data");
  const TensorType updates = call.type("updates");
  const Shape expected = selection(call, data.shape);
  require(updates.dtype == data.dtype && updates.shape == expected,
          "'updates' must be {} {}, not {} {}", data.dtype, expected, updates.dtype, updates.shape);
  return {data};
}

}  // namespace

void define_indexing_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("gather", ios15, "x: any, indices: int32, axis: int32 const = 0", gather<slices>);
  registry.add("gather", ios16,
               "x: any, indices: int, axis: int32 const = 0, batch_dims: int32 const = 0",
               gather<slices>);
  registry.add("gather", ios17,
               "x: any, indices: int, axis: int32 const = 0, batch_dims: int32 const = 0, "
               "validate_indices: bool const = false",
               gather<slices>);

  registry.add("gather_along_axis", ios15, "x: any, indices: int, axis: int32 const = 0",
               gather<along_axis>);
  registry.add("gather_along_axis", ios17,
               "x: any, indices: int, axis: int32 const = 0, validate_indices: bool const = false",
               gather<along_axis>);

  registry.add("gather_nd", ios15, "x: any, indices: int32", gather<by_coordinates>);
  registry.add("gather_nd", ios16, "x: any, indices: int, batch_dims: int32 const = 0",
               gather<by_coordinates>);
  registry.add("gather_nd", ios17,
               "x: any, indices: int, batch_dims: int32 const = 0, "
               "validate_indices: bool const = false",
               gather<by_coordinates>);

  const auto add_axis_scatter = [&](std::string_view name, ShapeRule rule) {
    registry.add(name, ios15,
                 "data: number, indices: int32, updates: number, axis: int32 const = 0, "
                 "mode: string const = add",
                 rule);
    registry.add(name, ios17,
                 "data: number, indices: int32, updates: number, axis: int32 const = 0, "
                 "mode: string const = add, validate_indices: bool const = false",
                 rule);
  };
  add_axis_scatter("scatter", scatter<slices>);
  add_axis_scatter("scatter_along_axis", scatter<along_axis>);

  registry.add("scatter_nd", ios15,
               "data: number, indices: int32, updates: number, mode: string const = add",
               scatter<by_coordinates>);
  registry.add("scatter_nd", ios17,
               "data: number, indices: int32, updates: number, mode: string const = add, "
               "validate_indices: bool const = false",
               scatter<by_coordinates>);

  registry.traits("gather").weights = [](const Call& call) {
    return std::vector<WeightParameter>{
        {.name = "x", .output_axis = call.integer("axis"), .only_if_stored = true}};
  };
  registry.mark(&Traits::carries_masks, {"gather"});
}

}  // namespace russet::ops
