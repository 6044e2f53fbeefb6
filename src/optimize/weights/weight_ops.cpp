#include "optimize/weights/weight_ops.h"

#include <utility>

#include "ir/reinterpret.h"

namespace russet::optimize {
namespace {

using ops::Builder;

/// An op that has yet to be given its outputs.
struct Draft {
  std::string type;
  Builder::Inputs inputs;
};

ir::Argument literal(Builder& builder, std::string parameter, const ir::Constant& contents) {
  return {std::move(parameter), {builder.literal(contents)}};
}

ir::Constant as_bytes(const ir::Constant& codes) {
  return ir::reinterpreted(codes, DType::uint8, {byte_size(codes.dtype(), codes.shape().count())});
}

ir::Constant flattened(const ir::Constant& constant) {
  return ir::reinterpreted(constant, constant.dtype(), {constant.shape().count()});
}

/// iOS16 has one method at a time, 8-bit integers by channel, and one table of other than 3 bits.
std::optional<Draft> draft_for_ios16(Builder& builder, const CompressedWeight& weight,
                                     const Shape& shape) {
  const ir::Constant sizes(Tensor::of<int64_t>({shape.rank()}, shape).as(DType::uint32));
  const WeightScheme& scheme = weight.scheme;
  if (weight.mask && !weight.tables && !weight.scales) {
    return Draft{
        "constexpr_sparse_to_dense",
        {literal(builder, "nonzero_data", weight.data),
         literal(builder, "mask", as_bytes(*weight.mask)), literal(builder, "shape", sizes)}};
  }
  if (weight.mask) return std::nullopt;
  if (weight.tables) {
    if (weight.scales || scheme.palette.group_size != 0 || scheme.palette.bits == 3) {
      return std::nullopt;
    }
    return Draft{
        "constexpr_lut_to_dense",
        {literal(builder, "indices", as_bytes(weight.data)),
         literal(builder, "lut", flattened(*weight.tables)), literal(builder, "shape", sizes)}};
  }
  const Granularity granularity = scheme.linear.value().granularity;
  if (bit_width(weight.data.dtype()) != 8 || granularity == Granularity::block) return std::nullopt;
  const auto by_channel = [&](const ir::Constant& numbers) {
    return granularity == Granularity::tensor ? ir::reinterpreted(numbers, numbers.dtype(), {})
                                              : flattened(numbers);
  };
  const ir::Constant axis(Tensor::of<int32_t>({}, {scheme.axes.output}));
  return Draft{"constexpr_affine_dequantize",
               {literal(builder, "axis", axis), literal(builder, "quantized_data", weight.data),
                literal(builder, "scale", by_channel(weight.scales.value())),
                literal(builder, "zero_point", by_channel(weight.zero_points.value()))}};
}

Draft with_scales(Builder& builder, Draft draft, const CompressedWeight& weight) {
  if (weight.scheme.linear.value().has_zero_points()) {
    draft.inputs.push_back(literal(builder, "offset", weight.zero_points.value()));
  }
  draft.inputs.push_back(literal(builder, "scale", weight.scales.value()));
  return draft;
}

Draft scaled(Builder& builder, const ir::Constant& codes, const CompressedWeight& weight) {
  return with_scales(
      builder, {"constexpr_blockwise_shift_scale", {literal(builder, "data", codes)}}, weight);
}

/// Appends all but the last op. The chains are those that coremltools writes.
Draft draft_for_ios18(Builder& builder, const CompressedWeight& weight, const ir::Value& dense) {
  const DType real = dense.type.dtype;
  if (weight.scheme.palette.channel_scales.value_or(false)) {
    // The table holds integers. A table of floats that is scaled has failed to load on macOS 26.
    const ir::ValueId integers = builder.typed_op(
        "constexpr_lut_to_dense",
        {literal(builder, "indices", weight.data), literal(builder, "lut", weight.tables.value())},
        {DType::int8, dense.type.shape}, dense.name + "_unscaled");
    return {"constexpr_blockwise_shift_scale",
            {{"data", {integers}}, literal(builder, "scale", weight.scales.value())}};
  }
  ir::Argument tables = {"lut"};
  if (weight.tables && weight.scales) {
    Draft draft = scaled(builder, *weight.tables, weight);
    tables.values = {builder.typed_op(draft.type, std::move(draft.inputs),
                                      {real, weight.tables->shape()}, dense.name + "_lut")};
  } else if (weight.tables) {
    tables.values = {builder.literal(*weight.tables)};
  }
  if (!weight.mask) {
    if (!weight.tables) return scaled(builder, weight.data, weight);
    return {"constexpr_lut_to_dense", {literal(builder, "indices", weight.data), tables}};
  }

  ir::ValueId mask = builder.literal(*weight.mask);
  ir::ValueId data = builder.literal(weight.data);
  if (weight.tables || weight.scales) {
    Draft draft = {"constexpr_lut_to_sparse",
                   {{"indices_mask", {mask}}, {"indices_nonzero_data", {data}}, tables}};
    if (!weight.tables) {
      draft = with_scales(builder,
                          {"constexpr_sparse_blockwise_shift_scale",
                           {{"data_mask", {mask}}, {"nonzero_data", {data}}}},
                          weight);
    }
    mask = builder.value(dense.name + "_mask", {DType::uint1, dense.type.shape});
    data = builder.value(dense.name + "_nonzero", {real, weight.data.shape()});
    builder.append({draft.type, builder.function()[data].name, draft.inputs, {mask, data}});
  }
  return {"constexpr_sparse_to_dense", {{"nonzero_data", {data}}, {"mask", {mask}}}};
}

}  // namespace

void append_weight(Builder& builder, ir::Operation original, const CompressedWeight& weight) {
  ir::Function& function = builder.function();
  function[original.outputs[0]].constant.reset();
  const ir::Value dense =
      function[original.outputs[0]];  // A copy, as values are about to be added.
  std::optional<Draft> draft;
  if (function.opset < ir::Opset::ios18) draft = draft_for_ios16(builder, weight, dense.type.shape);
  if (!draft) draft = draft_for_ios18(builder, weight, dense);
  original.type = std::move(draft->type);
  original.inputs = std::move(draft->inputs);
  builder.append(std::move(original));
}

}  // namespace russet::optimize
