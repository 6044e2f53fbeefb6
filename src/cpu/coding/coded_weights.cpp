#include "cpu/coding/coded_weights.h"

#include <bit>
#include <memory>

#include "base/fail.h"

namespace russet::cpu {
namespace {

using kernels::CodedWeight;
using Coding = CodedWeight::Coding;

CodedWeight per_channel(const ops::Call& call) {
  CodedWeight weight = plain_weight(stored_form(call, "quantized_data"), call.dtype("scale"));
  const int64_t channels = std::max(call.shape("scale").count(), call.shape("zero_point").count());
  const auto for_each_channel = [&](std::string_view parameter) {
    Tensor given = stored_form(call, parameter);
    if (given.count() == channels) return given;
    return Tensor::copy_of({given.bytes().data(), given.dtype(), {channels}, {0}});
  };
  weight.coding = Coding::affine;
  weight.blocks[call.axis("axis", weight.shape.rank())] = channels;
  weight.scales = for_each_channel("scale");
  weight.offsets = for_each_channel("zero_point");
  return weight;
}

CodedWeight blockwise(const ops::Call& call, const Tensor& codes) {
  const DType dtype = call.dtype("scale");
  CodedWeight weight = plain_weight(codes.dtype() == DType::fp32 ? codes.as(dtype) : codes, dtype);
  weight.coding = Coding::affine;
  weight.blocks = call.shape("scale");
  weight.scales = stored_form(call, "scale");
  if (call.has("offset")) weight.offsets = stored_form(call, "offset");
  return weight;
}

CodedWeight palette(const ops::Call& call, const Tensor& codes) {
  CodedWeight weight = plain_weight(codes, call.dtype("lut"));
  const Tensor table = call.tensor("lut").as(DType::fp32);
  const int rank = weight.shape.rank();
  weight.coding = Coding::palette;
  if (call.opset() >= ir::Opset::ios18) {
    weight.blocks = table.shape().slice(0, rank);
    weight.vector_size = table.shape().back();
  }
  if (weight.vector_size > 1) {
    weight.vector_axis = call.axis("vector_axis", rank);
    weight.shape[weight.vector_axis] *= weight.vector_size;
  }
  weight.table = table.reshaped(
      {weight.blocks.count(), int64_t{1} << bit_width(codes.dtype()), weight.vector_size});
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
  return {Coding::plain, dtype, values.shape(), Shape::filled(values.shape().rank(), 1), values};
}

CodedWeight coded_weight(const ops::Call& call, const std::optional<Tensor>& dense_codes) {
  if (call.has("source_val")) return plain_weight(stored_form(call, "source_val"), DType::fp32);
  if (call.has("quantized_data")) return per_channel(call);
  if (call.has("lut")) return palette(call, dense_codes ? *dense_codes : palette_codes(call));
  return blockwise(call, dense_codes ? *dense_codes : stored_form(call, "data"));
}

Tensor stored_form(const ops::Call& call, std::string_view parameter) {
  return call.tensor(parameter).as(call.dtype(parameter));
}

Tensor packed_form(const ops::Call& call, std::string_view parameter, int bits) {
  const auto bytes = std::make_shared<Tensor>(stored_form(call, parameter));
  const DType dtype = dtype_named(fmt::format("uint{}", bits)).value_or(DType::uint8);
  return {dtype, call.output_shape(), bytes->bytes().data(), bytes};
}

}  // namespace russet::cpu
