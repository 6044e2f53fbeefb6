#include "cpu/coding/coded_weights.h"

#include <bit>
#include <memory>

#include "base/fail.h"

namespace russet::cpu {
namespace {

using kernels::CodedWeight;

CodedWeight per_channel(const ops::Call& call) {
  CodedWeight weight = plain_weight(stored_form(call, "quantized_data"), call.dtype("scale"));
  const int64_t channels = std::max(call.shape("scale").count(), call.shape("zero_point").count());
  const auto for_each_channel = [&](std::string_view parameter) {
    Tensor given = stored_form(call, parameter);
    if (given.count() == channels) return given;
    return Tensor::copy_of({given.bytes().data(), given.dtype(), {channels}, {0}});
  };
  Shape blocks = Shape::filled(weight.shape.rank(), 1);
  blocks[call.axis("axis", weight.shape.rank())] = channels;
  weight.scaling = {blocks, for_each_channel("scale"), for_each_channel("zero_point")};
  return weight;
}

CodedWeight palette(const ops::Call& call, const Tensor& codes, CodedWeight tables) {
  CodedWeight weight = plain_weight(codes, call.dtype("lut"));
  const int rank = weight.shape.rank();
  kernels::Palette palette = {.blocks = Shape::filled(rank, 1)};
  if (call.opset() >= ir::Opset::ios18) {
    palette.blocks = tables.shape.slice(0, rank);
    palette.vector_size = tables.shape.back();
  }
  if (palette.vector_size > 1) {
    palette.vector_axis = call.axis("vector_axis", rank);
    weight.shape[palette.vector_axis] *= palette.vector_size;
  }
  if (palette.vector_size << bit_width(codes.dtype()) > kernels::Palette::kMaxCodedTable) {
    tables = plain_weight(call.tensor("lut").as(DType::fp32), DType::fp32);
  }
  palette.tables = std::make_shared<const CodedWeight>(std::move(tables));
  weight.palette = palette;
  return weight;
}

Tensor palette_codes(const ops::Call& call) {
  if (call.opset() >= ir::Opset::ios18) return stored_form(call, "indices");
  const auto entries = static_cast<uint64_t>(call.shape("lut").count());
  const Tensor codes = packed_form(call, "indices", std::countr_zero(entries));
  return codes.shape().rank() == 0 ? codes.reshaped({1}) : codes;
}

}  // namespace

std::optional<kernels::Encoding> encoding_of(const ops::Call& call) {
  if (call.shape("scale").count() != 1) return std::nullopt;
  const ir::ValueId codes = call.op().type == "quantize" ? call.output() : call.input("input");
  return kernels::Encoding{call.scope().type(codes).dtype, call.real("scale"),
                           static_cast<int32_t>(call.integer("zero_point"))};
}

CodedWeight plain_weight(const Tensor& values, DType dtype) {
  return {dtype, values.shape(), values};
}

CodedWeight coded_weight(const ops::Call& call, const std::optional<Tensor>& dense_codes) {
  if (call.has("source_val")) return plain_weight(stored_form(call, "source_val"), DType::fp32);
  if (call.has("quantized_data")) return per_channel(call);
  if (call.has("lut")) {
    return palette(call, dense_codes ? *dense_codes : palette_codes(call),
                   plain_weight(stored_form(call, "lut"), call.dtype("lut")));
  }
  const Tensor codes = dense_codes ? *dense_codes : stored_form(call, "data");
  const DType dtype = call.dtype("scale");
  return scaled_weight(call,
                       plain_weight(codes.dtype() == DType::fp32 ? codes.as(dtype) : codes, dtype));
}

CodedWeight palettized_weight(const ops::Call& call, const CodedWeight& tables) {
  return palette(call, palette_codes(call), tables);
}

CodedWeight scaled_weight(const ops::Call& call, CodedWeight data) {
  data.dtype = call.dtype("scale");
  data.scaling = {call.shape("scale"), stored_form(call, "scale")};
  if (call.has("offset")) data.scaling->offsets = stored_form(call, "offset");
  return data;
}

Tensor stored_form(const ops::Call& call, std::string_view parameter) {
  return call.tensor(parameter).as(call.dtype(parameter));
}

Tensor packed_form(const ops::Call& call, std::string_view parameter, int bits) {
  const auto bytes = std::make_shared<Tensor>(stored_form(call, parameter));
  const DType dtype = dtype_named(fmt::format("uint{}", bits)).value_or(DType::uint8);
  return {dtype, call.output_shape(), bytes->bytes().data(), bytes};
}

namespace {

/// The longest useful chain of constexpr ops: scaled tables, a palette, and its channels' scales.
constexpr int kMaxNesting = 3;

std::optional<kernels::CodedWeight> nested_weight(const ops::Scope& scope, const ir::UseDef& uses,
                                                  ir::ValueId value, int nesting) {
  const auto is_stored = [&](ir::ValueId id) { return scope.function()[id].constant.has_value(); };
  if (is_stored(value)) return plain_weight(scope.value(value), scope.type(value).dtype);
  const ir::Operation* op = uses.producer(value);
  if (nesting == 0 || op == nullptr || !op->is_constexpr() ||
      op->type.find("sparse") != std::string::npos) {
    return {};
  }
  std::vector<ir::ValueId> computed;
  ir::for_each_use(*op, [&](ir::ValueId input) {
    if (!is_stored(input)) computed.push_back(input);
  });
  const ops::Call call(scope, *op);
  if (computed.empty()) return coded_weight(call);

  const auto is_computed = [&](std::string_view parameter) {
    return call.has(parameter) && computed == std::vector{call.input(parameter)};
  };
  const std::optional<kernels::CodedWeight> inner =
      nested_weight(scope, uses, computed[0], nesting - 1);
  if (!inner) return {};
  if (is_computed("lut") && !inner->palette) return palettized_weight(call, *inner);
  // Data in fp32 would first have to be rounded to a narrower scale's type.
  if (is_computed("data") && !inner->scaling &&
      (inner->dtype != DType::fp32 || call.dtype("scale") == DType::fp32)) {
    return scaled_weight(call, *inner);
  }
  return {};
}

}  // namespace

std::optional<kernels::CodedWeight> coded_weight_of(const ops::Scope& scope, const ir::UseDef& uses,
                                                    ir::ValueId value) {
  return nested_weight(scope, uses, value, kMaxNesting);
}

}  // namespace russet::cpu
