#include "optimize/upgrade/redefined_ops.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/fail.h"
#include "ir/reinterpret.h"
#include "ops/call.h"
#include "ops/registry.h"

// The other redefinitions only allow more: further types, or zeros in the shape of a `reshape` that
// changes the rank. Where the rank stays, as it had to, a zero means what it did.

namespace russet::optimize {
namespace {

using ir::ValueId;
using ops::Builder;

ir::Type type_of(const Builder& builder, ValueId value) { return builder.function()[value].type; }

ir::Type with_dtype(ir::Type type, DType dtype) {
  type.dtype = dtype;
  return type;
}

/// The declared shape of a value, which must have this rank.
Shape shape_of(const Builder& builder, ValueId value, int rank) {
  const Shape shape = type_of(builder, value).shape;
  require(shape.rank() == rank, "an input of rank {} is needed, not {}", rank, shape);
  return shape;
}

[[noreturn]] void fail_to_raise(const Shape& shape) {
  fail(ErrorCode::unsupported,
       "with the shape {}, this op cannot be raised to iOS17; convert the model for iOS17", shape);
}

int32_t fixed_size(const Shape& shape, int axis) {
  if (shape[axis] < 0 || shape[axis] > std::numeric_limits<int32_t>::max()) fail_to_raise(shape);
  return static_cast<int32_t>(shape[axis]);
}

/// Appends an op that defines a value which exists already.
void define(Builder& builder, ValueId output, std::string type, Builder::Inputs inputs) {
  builder.append({std::move(type), builder.function()[output].name, std::move(inputs), {output}});
}

/// Appends `op` with new outputs, so that others can define its old ones.
std::vector<ValueId> append_inner(Builder& builder, ir::Operation op, std::string_view replaced,
                                  const std::vector<ir::Type>& outputs) {
  std::erase_if(op.inputs, [&](const ir::Argument& input) { return input.parameter == replaced; });
  op.outputs.clear();
  for (const ir::Type& type : outputs) op.outputs.push_back(builder.value(op.type, type));
  op.name = builder.function()[op.outputs[0]].name;
  builder.append(op);
  return op.outputs;
}

ValueId as_int32(Builder& builder, ValueId x) {
  const ir::Type type = type_of(builder, x);
  if (type.dtype == DType::int32) return x;
  return builder.typed_op("cast", {{"x", {x}}, {"dtype", {builder.text("int32")}}},
                          with_dtype(type, DType::int32));
}

/// `count` elements of `x` along an axis, from `first` on.
ValueId slice(Builder& builder, ValueId x, int axis, int32_t first, int32_t count) {
  ir::Type type = type_of(builder, x);
  std::vector<int32_t> begin(type.shape.rank(), 0);
  std::vector<int32_t> size(type.shape.rank(), -1);
  begin[axis] = first;
  type.shape[axis] = size[axis] = count;
  return builder.typed_op(
      "slice_by_size",
      {{"x", {x}}, {"begin", {builder.integers(begin)}}, {"size", {builder.integers(size)}}}, type);
}

/// `sizes` may have one that is unknown, which is then worked out.
Builder::Inputs reshape_inputs(Builder& builder, ValueId x, const Shape& sizes) {
  return {{"x", {x}}, {"shape", {builder.integers({sizes.begin(), sizes.end()})}}};
}

ValueId reshape(Builder& builder, ValueId x, const Shape& sizes) {
  return builder.typed_op("reshape", reshape_inputs(builder, x, sizes),
                          {type_of(builder, x).dtype, sizes});
}

/// The sizes of `count` axes of `x`, from `first` on, in the shape `like`: [count] or a scalar.
ValueId sizes_of(Builder& builder, ValueId x, int first, int count, const Shape& like) {
  const ir::Type type = type_of(builder, x);
  const Shape sizes = type.shape.slice(first, first + count);
  if (sizes.is_fixed()) {
    return builder.constant(Tensor::of<int64_t>(like, sizes).as(DType::int32));
  }
  const bool has_shape_op = is_float(type.dtype) || type.dtype == DType::boolean;
  const ValueId all = builder.typed_op("shape", {{"x", {has_shape_op ? x : as_int32(builder, x)}}},
                                       {DType::int32, {type.shape.rank()}});
  const ValueId chosen = slice(builder, all, 0, first, count);
  if (like.rank() > 0) return chosen;
  return builder.typed_op("squeeze", {{"x", {chosen}}}, {DType::int32, {}});
}

bool may_be_negative(const ir::Value& indices) {
  if (indices.type.dtype == DType::uint16) return false;
  if (!indices.constant) return true;
  const Tensor all = indices.constant->tensor().as(DType::int32);
  const std::span<const int32_t> values = all.values<int32_t>();
  return std::any_of(values.begin(), values.end(), [](int32_t index) { return index < 0; });
}

/// From iOS17 an index no longer counts from the end.
void wrap_negative_indices(Builder& builder, ir::Operation& op) {
  const ir::Function& function = builder.function();
  if (!may_be_negative(function[op.input("indices")])) return;
  const ops::Scope scope(function);
  const ops::Call call(scope, op);
  const ValueId data = op.input(op.type.starts_with("gather") ? "x" : "data");
  const int rank = scope.shape(data).rank();

  ValueId sizes = 0;
  if (op.type.ends_with("_nd")) {
    const Shape indices = call.shape("indices");
    const int32_t depth = fixed_size(indices, ops::normalize_axis(-1, indices.rank()));
    const int first = call.has("batch_dims") ? call.axis("batch_dims", rank) : 0;
    require(depth <= rank - first, "{} indices are too many for rank {}", depth, rank);
    sizes = sizes_of(builder, data, first, depth, {depth});
  } else {
    sizes = sizes_of(builder, data, call.axis("axis", rank), 1, {});
  }
  const ValueId given = as_int32(builder, op.input("indices"));
  const ir::Type type = type_of(builder, given);
  const ValueId negative = builder.typed_op("less", {{"x", {given}}, {"y", {builder.integer(0)}}},
                                            with_dtype(type, DType::boolean));
  const ValueId wrapped = builder.typed_op("add", {{"x", {given}}, {"y", {sizes}}}, type);
  op.set_input(
      "indices",
      builder.typed_op("select", {{"cond", {negative}}, {"a", {wrapped}}, {"b", {given}}}, type));
}

/// iOS17 splits `roi` into boxes and the images that they cut from, and drops an output axis.
void append_crop_resize(Builder& builder, ir::Operation op) {
  const ValueId output = op.outputs.at(0);
  const Shape roi = shape_of(builder, op.input("roi"), 5);
  const Shape result = shape_of(builder, output, 5);
  Shape images = shape_of(builder, op.input("x"), 4);
  const int32_t fields = fixed_size(roi, 2);
  require(fields == 4 || fields == 5, "'roi' must have 4 or 5 values for each box, not {}", roi);

  const ValueId rows = reshape(builder, op.input("roi"), {roi[0], fields});
  ValueId indices = as_int32(builder, reshape(builder, slice(builder, rows, 1, 0, 1), {roi[0]}));
  const int32_t channels = fixed_size(images, 1);
  const int32_t cuts = fields == 5 ? 1 : fixed_size(images, 0);
  // coremltools declares a cut from every image even where a box names its own, and the ops after
  // this one are typed to match. No iOS17 op can be declared so.
  if (result[1] > cuts) fail_to_raise(result);
  if (fields == 4) {
    // Each box cuts from every image, so take them as the channels of one. A zero keeps a size.
    images = {1, int64_t{cuts} * channels, images[2], images[3]};
    op.set_input("x", builder.typed_op("reshape",
                                       reshape_inputs(builder, op.input("x"), {1, images[1], 0, 0}),
                                       {type_of(builder, output).dtype, images}));
    indices = builder.typed_op("mul", {{"x", {indices}}, {"y", {builder.integer(0)}}},
                               type_of(builder, indices));
  }
  op.set_input("boxes", slice(builder, rows, 1, fields - 4, 4));
  op.set_input("box_indices", indices);
  const ir::Type patches{type_of(builder, output).dtype, {roi[0], images[1], result[3], result[4]}};
  const ValueId inner = append_inner(builder, std::move(op), "roi", {patches})[0];
  const Shape sizes = {roi[0], cuts, channels, fixed_size(result, 3), fixed_size(result, 4)};
  builder.function()[output].type.shape = sizes;
  define(builder, output, "reshape", reshape_inputs(builder, inner, sizes));
}

ir::Type with_last_axes_swapped(const Builder& builder, ValueId x) {
  const Shape shape = shape_of(builder, x, 3);
  return {type_of(builder, x).dtype, {shape[0], shape[2], shape[1]}};
}

ValueId swap_last_axes(Builder& builder, ValueId x) {
  return builder.typed_op("transpose", {{"x", {x}}, {"perm", {builder.integers({0, 2, 1})}}},
                          with_last_axes_swapped(builder, x));
}

Builder::Inputs reduce_inputs(Builder& builder, ValueId x, int32_t axis) {
  return {{"x", {x}}, {"axes", {builder.integers({axis})}}, {"keep_dims", {builder.flag(false)}}};
}

/// iOS17 puts the boxes on the last axis, and has no score threshold and no count. Boxes below the
/// threshold come last and suppress none above it, so they can be blanked afterwards.
void append_suppression(Builder& builder, ir::Operation op) {
  const std::vector<ValueId> outputs = op.outputs;
  require(outputs.size() == 4, "4 outputs are needed, not {}", outputs.size());
  const ir::Type indices = type_of(builder, outputs[2]);
  const ir::Type flags = with_dtype(indices, DType::boolean);
  const DType real = type_of(builder, outputs[1]).dtype;
  const ops::Scope scope(builder.function());
  std::vector<float> thresholds(fixed_size(shape_of(builder, outputs[2], 2), 1),
                                ops::Call(scope, op).real("score_threshold"));
  // The best box is returned whatever its score.
  if (!thresholds.empty()) thresholds[0] = -std::numeric_limits<float>::infinity();

  op.set_input("boxes", swap_last_axes(builder, op.input("boxes")));
  op.set_input("scores", swap_last_axes(builder, op.input("scores")));
  const std::vector<ValueId> found =
      append_inner(builder, std::move(op), "score_threshold",
                   {with_last_axes_swapped(builder, outputs[0]),
                    with_last_axes_swapped(builder, outputs[1]), indices});

  const ValueId best = builder.typed_op("reduce_max", reduce_inputs(builder, found[1], 1),
                                        with_dtype(indices, real));
  const ValueId least =
      builder.constant(Tensor::of<float>({std::ssize(thresholds)}, thresholds).as(real));
  const ValueId passes = builder.typed_op("greater_equal", {{"x", {best}}, {"y", {least}}}, flags);
  define(builder, outputs[2], "select",
         {{"cond", {passes}}, {"a", {found[2]}}, {"b", {builder.integer(-1)}}});
  const ValueId kept =
      builder.typed_op("greater_equal", {{"x", {outputs[2]}}, {"y", {builder.integer(0)}}}, flags);
  define(builder, outputs[3], "reduce_sum", reduce_inputs(builder, as_int32(builder, kept), 1));
  const ValueId kept_rows = reshape(builder, kept, {indices.shape[0], indices.shape[1], 1});
  for (const int i : {0, 1}) {
    define(builder, outputs[i], "select",
           {{"cond", {kept_rows}},
            {"a", {swap_last_axes(builder, found[i])}},
            {"b", {builder.real(0, real)}}});
  }
}

/// From iOS17 the bounds must differ.
void append_clip(Builder& builder, ir::Operation op) {
  const ops::Scope scope(builder.function());
  const ops::Call call(scope, op);
  if (call.real("alpha") < call.real("beta")) return builder.append(std::move(op));
  const ValueId output = op.outputs.at(0);
  const ValueId raised = builder.typed_op(
      "maximum", {{"x", {op.input("x")}}, {"y", {op.input("alpha")}}}, type_of(builder, output));
  define(builder, output, "minimum", {{"x", {raised}}, {"y", {op.input("beta")}}});
}

/// From iOS18 indices and masks have the weight's shape and a type of their own width. Their bytes
/// are the same.
void unpack_codes(Builder& builder, ir::Operation& op) {
  const ops::Scope scope(builder.function());
  const ops::Call call(scope, op);
  const Shape shape = call.definition().rule(call)[0].shape;
  const auto retype = [&](std::string_view parameter, DType dtype, const Shape& sizes) {
    const std::optional<ir::Constant> stored = builder.function()[op.input(parameter)].constant;
    require(stored.has_value(), "'{}' must be a constant", parameter);
    op.set_input(parameter, builder.literal(ir::reinterpreted(*stored, dtype, sizes)));
  };
  if (call.has("mask")) {
    retype("mask", DType::uint1, shape);
  } else {
    const int64_t entries = call.shape("lut")[0];
    const int bits = std::countr_zero(static_cast<uint64_t>(entries));
    Shape table = Shape::filled(shape.rank(), 1);
    table.append({entries, 1});
    retype("lut", call.dtype("lut"), table);
    retype("indices", ir::index_type(bits), shape);
  }
  std::erase_if(op.inputs, [](const ir::Argument& input) { return input.parameter == "shape"; });
}

}  // namespace

void append_for_ios16(Builder& builder, ir::Operation op) {
  if (op.type == "gather" || op.type == "gather_nd") {
    op.set_input("batch_dims", builder.integer(0));
  } else if (op.type == "crop_resize") {
    op.set_input("pad_value", builder.real(0, type_of(builder, op.input("x")).dtype));
  } else if (op.type == "topk") {
    op.set_input("sort", builder.flag(true));
    op.set_input("return_indices", builder.flag(true));
  }
  builder.append(std::move(op));
}

void append_for_ios17(Builder& builder, ir::Operation op) {
  if (op.type == "crop_resize") return append_crop_resize(builder, std::move(op));
  if (op.type == "non_maximum_suppression") return append_suppression(builder, std::move(op));
  if (op.type == "clip") return append_clip(builder, std::move(op));
  if (op.type.starts_with("gather") || op.type.starts_with("scatter")) {
    wrap_negative_indices(builder, op);
    op.set_input("validate_indices", builder.flag(false));
  } else if (op.type.starts_with("reduce_arg")) {
    op.set_input("output_dtype", builder.text("int32"));
  } else if (op.type == "topk" && op.outputs.size() == 2) {
    op.set_input("output_indices_dtype", builder.text("int32"));
  }
  builder.append(std::move(op));
}

void append_for_ios18(Builder& builder, ir::Operation op) {
  // `gru` and `constexpr_cast` are redefined too, but their old parameters mean what they did.
  if (op.is_constexpr() && op.find("shape") != nullptr) unpack_codes(builder, op);
  builder.append(std::move(op));
}

}  // namespace russet::optimize
