#include <bit>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/families.h"

// These rules read shapes alone, so that planning touches no weight. Whether a mask agrees with its
// data is checked when the two are decoded.

namespace russet::ops {
namespace {

/// Checks that `blocks` of one size tile `shape`.
void check_blocks(const Shape& shape, const Shape& blocks, std::string_view parameter) {
  bool tiles = shape.rank() > 0 && blocks.rank() == shape.rank();
  for (int axis = 0; tiles && axis < shape.rank(); ++axis) {
    tiles = blocks[axis] > 0 && shape[axis] % blocks[axis] == 0;
  }
  require(tiles, "the blocks {} of '{}' do not divide the shape {}", blocks, parameter, shape);
}

void check_scale_and_offset(const Call& call, const Shape& shape) {
  const Shape blocks = call.shape("scale");
  check_blocks(shape, blocks, "scale");
  if (!call.has("offset")) return;
  require(call.shape("offset") == blocks, "'offset' must have the shape {} of 'scale', not {}",
          blocks, call.shape("offset"));
}

/// The shape that `indices` have once they are looked up in an iOS18 table.
Shape looked_up_shape(const Call& call, const TensorType& indices) {
  const Shape table = call.shape("lut");
  const int rank = indices.shape.rank();
  const int64_t entries = int64_t{1} << bit_width(indices.dtype);
  require(table.rank() == rank + 2 && table[rank] == entries && table.back() > 0,
          "'lut' must have {} sizes, then {} entries and a vector size, not the shape {}", rank,
          entries, table);
  check_blocks(indices.shape, table.slice(0, rank), "lut");
  Shape shape = indices.shape;
  if (table.back() > 1) {
    int64_t& size = shape[call.axis("vector_axis", rank)];
    size = checked_mul(size, table.back());
  }
  return shape;
}

/// The `shape` of an iOS16 op, whose `parameter` holds `bits` for each element.
Shape packed_shape(const Call& call, std::string_view parameter, int bits) {
  const Shape shape(call.integers("shape"));
  const int64_t bytes = ceil_div(checked_mul(shape.count(), bits), 8);
  require(call.shape(parameter) == Shape{bytes}, "'{}' must be {} bytes for the shape {}, not {}",
          parameter, bytes, shape, call.shape(parameter));
  return shape;
}

Types affine_dequantize(const Call& call) {
  const Shape shape = call.shape("quantized_data");
  const int64_t channels = shape[call.axis("axis", shape.rank())];
  for (const std::string_view parameter : {"scale", "zero_point"}) {
    const Shape given = call.shape(parameter);
    require(given.count() == 1 || given == Shape{channels},
            "'{}' must be a scalar or {} values, not the shape {}", parameter, channels, given);
  }
  return {{call.dtype("scale"), shape}};
}

Types widen(const Call& call) {
  const std::string dtype = call.text("output_dtype");
  require(dtype == "fp32", "'output_dtype' must be fp32, not '{}'", dtype);
  return {{DType::fp32, call.shape("source_val")}};
}

Types packed_lut_to_dense(const Call& call) {
  const Shape table = call.shape("lut");
  const int64_t entries = table.rank() == 1 ? table[0] : 0;
  require(entries == 2 || entries == 4 || entries == 16 || entries == 64 || entries == 256,
          "'lut' must have 2, 4, 16, 64 or 256 entries, not the shape {}", table);
  const int bits = std::countr_zero(static_cast<uint64_t>(entries));
  return {{call.dtype("lut"), packed_shape(call, "indices", bits)}};
}

Types packed_sparse_to_dense(const Call& call) {
  return {{call.dtype("nonzero_data"), packed_shape(call, "mask", 1)}};
}

Types blockwise_shift_scale(const Call& call) {
  check_scale_and_offset(call, call.shape("data"));
  return {{call.dtype("scale"), call.shape("data")}};
}

Types lut_to_dense(const Call& call) {
  return {{call.dtype("lut"), looked_up_shape(call, call.type("indices"))}};
}

Types sparse_to_dense(const Call& call) {
  return {{call.dtype("nonzero_data"), call.shape("mask")}};
}

Types lut_to_sparse(const Call& call) {
  const TensorType indices = call.type("indices_nonzero_data");
  const Shape shape = looked_up_shape(call, {indices.dtype, call.shape("indices_mask")});
  const int64_t count = checked_mul(indices.shape.count(), call.shape("lut").back());
  return {{DType::uint1, shape}, {call.dtype("lut"), {count}}};
}

Types sparse_blockwise_shift_scale(const Call& call) {
  check_scale_and_offset(call, call.shape("data_mask"));
  return {call.type("data_mask"), {call.dtype("scale"), {call.shape("nonzero_data").count()}}};
}

}  // namespace

void define_compression_ops(Registry& registry) {
  using enum ir::Opset;
  registry.add("constexpr_affine_dequantize", ios16,
               "quantized_data: int8|uint8 const, zero_point: int8|uint8|fp32 const, "
               "scale: fp16|fp32 const, axis: int32 const",
               affine_dequantize);
  registry.add("constexpr_cast", ios16, "source_val: fp16 const, output_dtype: string const",
               widen);
  registry.add("constexpr_lut_to_dense", ios16,
               "indices: uint8 const, lut: int8|uint8|fp16|fp32 const, shape: uint32|int32 const",
               packed_lut_to_dense);
  registry.add("constexpr_sparse_to_dense", ios16,
               "nonzero_data: int8|uint8|fp16|fp32 const, mask: uint8 const, "
               "shape: uint32|int32 const",
               packed_sparse_to_dense);

  registry.add("constexpr_blockwise_shift_scale", ios18,
               "data: int4|uint4|int8|uint8|fp16|fp32 const, scale: fp16|fp32 const, "
               "offset?: int4|uint4|int8|uint8|fp16|fp32 const",
               blockwise_shift_scale);
  registry.add("constexpr_lut_to_dense", ios18,
               "indices: uint1|uint2|uint3|uint4|uint6|uint8 const, "
               "lut: int8|uint8|fp16|fp32 const, vector_axis?: int32 const",
               lut_to_dense);
  registry.add("constexpr_sparse_to_dense", ios18,
               "nonzero_data: int4|uint4|int8|uint8|fp16|fp32 const, mask: uint1 const",
               sparse_to_dense);
  registry.add("constexpr_lut_to_sparse", ios18,
               "indices_mask: uint1 const, "
               "indices_nonzero_data: uint1|uint2|uint3|uint4|uint6|uint8 const, "
               "lut: int8|uint8|fp16|fp32 const, vector_axis?: int32 const",
               lut_to_sparse);
  registry.add("constexpr_sparse_blockwise_shift_scale", ios18,
               "data_mask: uint1 const, nonzero_data: int4|uint4|int8|uint8|fp16|fp32 const, "
               "scale: fp16|fp32 const, offset?: int4|uint4|int8|uint8|fp16|fp32 const",
               sparse_blockwise_shift_scale);

  registry.traits("constexpr_affine_dequantize").compression = "quantized";
  registry.traits("constexpr_blockwise_shift_scale").compression = "quantized";
  registry.traits("constexpr_lut_to_dense").compression = "palettized";
  registry.traits("constexpr_lut_to_sparse").compression = "palettized+sparse";
  registry.traits("constexpr_sparse_blockwise_shift_scale").compression = "quantized+sparse";
  registry.traits("constexpr_sparse_to_dense").compression = "sparse";
  registry.traits("constexpr_affine_dequantize").integer_codes = "quantized_data";
  registry.traits("constexpr_blockwise_shift_scale").integer_codes = "data";
}

}  // namespace russet::ops
