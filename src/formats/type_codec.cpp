#include "formats/type_codec.h"

#include "base/fail.h"
#include "formats/protobuf.h"
#include "formats/schema.h"

namespace russet::formats {
namespace {

using ir::Type;
using ir::TypeKind;
using DataType = field::tensor_type::DataType;

constexpr int64_t kUnknownRank = -1;

constexpr Code<DType> kDTypes[] = {
    {DType::boolean, DataType::kBool},  {DType::string, DataType::kString},
    {DType::fp16, DataType::kFloat16},  {DType::fp32, DataType::kFloat32},
    {DType::fp64, DataType::kFloat64},  {DType::int8, DataType::kInt8},
    {DType::int16, DataType::kInt16},   {DType::int32, DataType::kInt32},
    {DType::int64, DataType::kInt64},   {DType::int4, DataType::kInt4},
    {DType::uint8, DataType::kUint8},   {DType::uint16, DataType::kUint16},
    {DType::uint32, DataType::kUint32}, {DType::uint64, DataType::kUint64},
    {DType::uint4, DataType::kUint4},   {DType::uint2, DataType::kUint2},
    {DType::uint1, DataType::kUint1},   {DType::uint6, DataType::kUint6},
    {DType::uint3, DataType::kUint3},
};
constexpr Code<std::string_view> kUnsupportedDTypes[] = {{"bf16", DataType::kBfloat16},
                                                         {"fp8e4m3fn", DataType::kFloat8e4m3fn},
                                                         {"fp8e5m2", DataType::kFloat8e5m2}};

DType decode_dtype(int64_t code) {
  if (const std::optional<DType> dtype = value_of(kDTypes, code)) return *dtype;
  const std::string number = std::to_string(code);
  fail(ErrorCode::unsupported, "the element type {} is not supported",
       value_of(kUnsupportedDTypes, code).value_or(number));
}

int64_t decode_size(Message& dimension) {
  if (!dimension.has(field::dimension::kConstant)) return Shape::kUnknown;
  const int64_t size =
      dimension.message(field::dimension::kConstant).integer(field::constant_dimension::kSize);
  require(size >= 0, "a size does not fit in 64 bits");
  return size;
}

MessageWriter encode_size(int64_t size) {
  if (size < 0) return MessageWriter().bytes(field::dimension::kUnknown, {});
  return MessageWriter().message(field::dimension::kConstant,
                                 MessageWriter().integer(field::constant_dimension::kSize, size));
}

/// Any type but a tensor comes back as TypeKind::other.
Type decode_tensor(Message outer, TypeKind kind) {
  if (!outer.has(field::value_type::kTensorType)) return {.kind = TypeKind::other};
  Message tensor = outer.message(field::value_type::kTensorType);
  Type type{.dtype = decode_dtype(tensor.integer(field::tensor_type::kDataType)), .kind = kind};
  const int64_t rank = tensor.integer(field::tensor_type::kRank);
  type.ranked = rank != kUnknownRank;
  for (const std::string_view encoded : tensor.repeated(field::tensor_type::kDimensions)) {
    Message dimension(encoded);
    const bool variadic = dimension.message(field::dimension::kUnknown)
                              .integer(field::unknown_dimension::kVariadic) != 0;
    type.ranked = type.ranked && !variadic;
    type.shape.push_back(decode_size(dimension));
  }
  if (!type.ranked) type.shape = {};
  require(!type.ranked || rank == type.shape.rank(), "a type of rank {} has the shape {}", rank,
          type.shape);
  return type;
}

MessageWriter encode_tensor(const Type& type) {
  MessageWriter tensor;
  tensor.integer(field::tensor_type::kDataType, code_of(kDTypes, type.dtype).value())
      .integer(field::tensor_type::kRank, type.ranked ? type.shape.rank() : kUnknownRank);
  for (const int64_t size : type.ranked ? type.shape : Shape()) {
    tensor.message(field::tensor_type::kDimensions, encode_size(size));
  }
  return MessageWriter().message(field::value_type::kTensorType, tensor);
}

Type decode_known(std::string_view encoded) {
  Message outer(encoded);
  if (outer.has(field::value_type::kStateType)) {
    return decode_tensor(
        outer.message(field::value_type::kStateType).message(field::state_type::kWrappedType),
        TypeKind::state);
  }
  if (outer.has(field::value_type::kListType)) {
    Message list = outer.message(field::value_type::kListType);
    Type type = decode_tensor(list.message(field::list_type::kType), TypeKind::list);
    Message length = list.message(field::list_type::kLength);
    type.list_length = decode_size(length);
    return type;
  }
  if (outer.has(field::value_type::kDictionaryType)) {
    Message pair = outer.message(field::value_type::kDictionaryType);
    const Type key =
        decode_tensor(pair.message(field::dictionary_type::kKeyType), TypeKind::tensor);
    if (key.kind == TypeKind::other) return {.kind = TypeKind::other};
    Type type =
        decode_tensor(pair.message(field::dictionary_type::kValueType), TypeKind::dictionary);
    type.key = key.dtype;
    return type;
  }
  return decode_tensor(std::move(outer), TypeKind::tensor);
}

std::string encode_known(const Type& type) {
  MessageWriter tensor = encode_tensor(type);
  MessageWriter inner;
  switch (type.kind) {
    case TypeKind::tensor: return tensor.take();
    case TypeKind::state:
      return MessageWriter()
          .message(field::value_type::kStateType,
                   inner.message(field::state_type::kWrappedType, tensor))
          .take();
    case TypeKind::list:
      inner.message(field::list_type::kType, tensor)
          .message(field::list_type::kLength, encode_size(type.list_length));
      return MessageWriter().message(field::value_type::kListType, inner).take();
    case TypeKind::dictionary:
      inner.message(field::dictionary_type::kKeyType, encode_tensor({.dtype = type.key}))
          .message(field::dictionary_type::kValueType, tensor);
      return MessageWriter().message(field::value_type::kDictionaryType, inner).take();
    case TypeKind::other: break;
  }
  return {};
}

}  // namespace

Type decode_type(std::string_view encoded) {
  Type type = decode_known(encoded);
  if (encode_known(type) != encoded) type.opaque = encoded;
  return type;
}

std::string encode_type(const Type& type) {
  std::string known = encode_known(type);
  const bool unchanged = !type.opaque.empty() && encode_known(decode_known(type.opaque)) == known;
  return unchanged ? type.opaque : known;
}

}  // namespace russet::formats
