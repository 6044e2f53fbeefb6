#include "formats/neural_network/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/fail.h"
#include "formats/neural_network/schema.h"

namespace russet::formats::nn {
namespace {

/// Copies, since numbers in a message are not aligned and the message does not outlive loading.
Tensor tensor_of(std::string_view bytes, DType dtype, Shape shape) {
  const int64_t count = std::ssize(bytes) / byte_size(dtype, 1);
  if (shape == Shape{-1}) shape = {count};
  require(std::ssize(bytes) == byte_size(dtype, shape.count()),
          "weights of shape {} have {} values", shape, count);
  Tensor tensor(dtype, shape);
  if (count > 0) std::memcpy(tensor.mutable_bytes().data(), bytes.data(), bytes.size());
  return tensor;
}

/// Unlike those of an ML Program, these codes are packed with the high bit first.
Tensor unpack(std::string_view bytes, int64_t bits, const Shape& shape) {
  require(std::ssize(bytes) >= ceil_div(checked_mul(shape.count(), bits), 8),
          "{} bytes cannot hold {}-bit weights of shape {}", bytes.size(), bits, shape);
  Tensor codes(DType::uint8, shape);
  uint32_t buffer = 0;
  int64_t buffered = 0;
  for (uint8_t& code : codes.mutable_values<uint8_t>()) {
    if (buffered < bits) {
      buffer = (buffer << 8U) | static_cast<uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      buffered += 8;
    }
    buffered -= bits;
    code = static_cast<uint8_t>((buffer >> buffered) & ((1U << bits) - 1));
  }
  return codes;
}

std::vector<float> one_or_each(const Tensor& given, int64_t count) {
  const std::span<const float> values = given.values<float>();
  if (values.size() <= 1) return std::vector<float>(count, values.empty() ? 0 : values[0]);
  require(std::ssize(values) == count, "quantized weights have {} scales or biases for {} channels",
          values.size(), count);
  return {values.begin(), values.end()};
}

}  // namespace

Tensor floats_of(Message& message, int field) {
  return tensor_of(message.floats(field), DType::fp32, {-1});
}

Weights::Weights(Message message, const Shape& shape, int channel_axis)
    : channel_axis_(channel_axis) {
  using enum field::weight_params::Field;
  if (message.has(kFloatValue)) {
    values_ = tensor_of(message.floats(kFloatValue), DType::fp32, shape);
  } else if (message.has(kQuantization)) {
    read_codes(message, shape);
  } else {
    values_ = tensor_of(message.bytes(kFloat16Value), DType::fp16, shape);
  }
}

void Weights::read_codes(Message& message, const Shape& shape) {
  using enum field::weight_params::Field;
  using enum field::quantization_params::Field;
  Message quantization = message.message(kQuantization);
  const int64_t bits = quantization.integer(kNumberOfBits);
  require(bits >= 1 && bits <= 8, "weights cannot have {} bits", bits);
  values_ = message.has(kInt8RawValue) ? tensor_of(message.bytes(kInt8RawValue), DType::int8, shape)
                                       : unpack(message.bytes(kRawValue), bits, shape);
  if (quantization.has(kLookupTableQuantization)) {
    Message table = quantization.message(kLookupTableQuantization);
    table_ = floats_of(table, field::look_up_table_quantization_params::kFloatValue);
    require(table_.count() == int64_t{1} << bits && values_.dtype() == DType::uint8,
            "a table of {} values does not suit {}-bit weights", table_.count(), bits);
    return;
  }
  Message linear = quantization.message(kLinearQuantization);
  const Tensor scales = floats_of(linear, field::linear_quantization_params::kScale);
  const Tensor biases = floats_of(linear, field::linear_quantization_params::kBias);
  require(scales.count() > 0 && shape.rank() > channel_axis_ && shape.count() > 0,
          "quantized weights of shape {} have {} scales", shape, scales.count());
  const int64_t count = std::max(scales.count(), biases.count()) == 1 ? 1 : shape[channel_axis_];
  scales_ = one_or_each(scales, count);
  biases_ = one_or_each(biases, count);
}

Weights Weights::transposed() const {
  const Shape& shape = values_.shape();
  Weights result = *this;
  result.values_ = Tensor::copy_of(
      {values_.bytes().data(), values_.dtype(), {shape[1], shape[0]}, {1, shape[1]}});
  result.channel_axis_ = 1 - channel_axis_;
  return result;
}

int64_t Weights::channel_of(int64_t index, int64_t stride) const {
  return index / stride % std::ssize(scales_);
}

Tensor Weights::decoded() const {
  Tensor result = values_.as(DType::fp32);
  if (is_float(values_.dtype())) return result;
  const std::span<float> values = result.mutable_values<float>();
  if (scales_.empty()) {
    for (float& value : values) value = table_.values<float>()[static_cast<size_t>(value)];
    return result;
  }
  const int64_t stride = values_.shape().strides()[channel_axis_];
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = values[i] * scales_[channel_of(i, stride)] + biases_[channel_of(i, stride)];
  }
  return result;
}

Blob Weights::build(Graph& graph, std::string_view role) const {
  const Shape& shape = values_.shape();
  if (is_float(values_.dtype()) || shape.rank() < 2) {
    return graph.constant({DType::fp32, shape, [weights = *this] { return weights.decoded(); }},
                          role);
  }
  graph.require_opset(ir::Opset::ios16);
  return scales_.empty() ? build_table(graph) : build_linear(graph);
}

/// Turns code * scale + bias into (code - zero point) * scale.
Blob Weights::build_linear(Graph& graph) const {
  std::vector<float> scales = scales_;
  std::vector<float> zero_points(scales.size());
  std::vector<bool> flat(scales.size());
  for (size_t i = 0; i < scales.size(); ++i) {
    zero_points[i] = -biases_[i] / scales[i];
    flat[i] = !std::isfinite(zero_points[i]);
    if (flat[i]) {
      scales[i] = biases_[i];
      zero_points[i] = -1;
    }
  }
  Tensor codes = values_;
  if (std::find(flat.begin(), flat.end(), true) != flat.end()) {
    codes = Tensor::copy_of(values_.view());
    const std::span<std::byte> bytes = codes.mutable_bytes();
    const int64_t stride = codes.shape().strides()[channel_axis_];
    for (int64_t i = 0; i < std::ssize(bytes); ++i) {
      if (flat[channel_of(i, stride)]) bytes[i] = std::byte{0};
    }
  }
  const Shape shape = scales.size() == 1 ? Shape() : Shape{std::ssize(scales)};
  return graph.op("constexpr_affine_dequantize",
                  {{"quantized_data", codes},
                   {"zero_point", Tensor::of<float>(shape, zero_points)},
                   {"scale", Tensor::of<float>(shape, scales)},
                   {"axis", channel_axis_}});
}

/// An ML Program has no lookup table of 3, 5 or 7 bits, so those are widened by one bit.
Blob Weights::build_table(Graph& graph) const {
  constexpr DType kByBits[] = {DType::uint1, DType::uint2, DType::uint4, DType::uint4,
                               DType::uint6, DType::uint6, DType::uint8, DType::uint8};
  const DType dtype = kByBits[std::countr_zero(static_cast<uint64_t>(table_.count())) - 1];
  Tensor table(DType::fp32, {int64_t{1} << bit_width(dtype)});
  std::copy_n(table_.values<float>().begin(), table_.count(),
              table.mutable_values<float>().begin());
  const Tensor packed = values_.as(dtype);
  const Shape& shape = values_.shape();
  return graph.op(
      "constexpr_lut_to_dense",
      {{"indices", Tensor::copy_of(TensorView::row_major(packed.bytes().data(), DType::uint8,
                                                         {std::ssize(packed.bytes())}))},
       {"lut", table},
       {"shape", Tensor::of<int64_t>({shape.rank()}, shape).as(DType::uint32)}});
}

}  // namespace russet::formats::nn
