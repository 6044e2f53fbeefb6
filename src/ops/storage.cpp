#include "ops/storage.h"

#include "ops/traits.h"

namespace russet::ops {

bool is_dequantized(const ir::UseDef& uses, ir::ValueId value) {
  const ir::Operation* producer = uses.producer(value);
  return producer != nullptr && producer->type == "dequantize";
}

ir::ValueId before_quantization(const ir::UseDef& uses, ir::ValueId value) {
  if (!is_dequantized(uses, value)) return value;
  const ir::Operation* first = uses.producer(uses.producer(value)->input("input"));
  return first != nullptr && first->type == "quantize" ? first->input("input") : value;
}

bool is_stored(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value) {
  if (is_dequantized(uses, value)) value = uses.producer(value)->input("input");
  const ir::Operation* producer = uses.producer(value);
  return function[value].constant || (producer != nullptr && producer->is_constexpr());
}

bool is_eight_bit_weight(const ir::Function& function, const ir::UseDef& uses, ir::ValueId value) {
  const ir::Operation* producer = uses.producer(value);
  if (producer == nullptr || !is_stored(function, uses, value)) return false;
  if (producer->find("lut") != nullptr) {
    return is_eight_bit_weight(function, uses, producer->input("lut"));
  }
  const std::string_view codes = traits_of(*producer).integer_codes;
  if (codes.empty()) return false;
  const DType dtype = function[producer->input(codes)].type.dtype;
  return dtype == DType::int8 || dtype == DType::uint8;
}

}  // namespace russet::ops
