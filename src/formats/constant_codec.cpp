#include "formats/constant_codec.h"

#include <algorithm>
#include <utility>

#include "base/convert.h"
#include "base/fail.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "formats/type_codec.h"

namespace russet::formats {
namespace {

using ir::Constant;
namespace elements = field::tensor_value;

/// The field in which Core ML expects elements of this type.
int field_for(DType dtype) {
  switch (dtype) {
    case DType::fp32: return elements::kFloats;
    case DType::fp64: return elements::kDoubles;
    case DType::boolean: return elements::kBools;
    case DType::string: return elements::kStrings;
    case DType::int16:
    case DType::uint16:
    case DType::int32: return elements::kInts;
    case DType::int64:
    case DType::uint64: return elements::kLongInts;
    default: return elements::kBytes;
  }
}

Tensor from_bytes(std::string_view bytes, DType dtype, const Shape& shape) {
  require(std::ssize(bytes) == byte_size(dtype, shape.count()),
          "a constant of {} {} holds {} bytes", dtype, shape, bytes.size());
  Tensor tensor(dtype, shape);
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(tensor.mutable_bytes().data()));
  return tensor;
}

Tensor from_integers(const std::vector<int64_t>& values, DType dtype, const Shape& shape) {
  require(std::ssize(values) == shape.count(), "a constant of {} {} holds {} values", dtype, shape,
          values.size());
  const IntegerRange range = range_of(dtype);
  for (const int64_t value : values) {
    require(dtype == DType::uint64 || (value >= range.min && value <= range.max),
            "a constant of {} holds {}", dtype, value);
  }
  return Tensor::of<int64_t>(shape, values).as(dtype);
}

Constant decode_elements(Message tensor, DType dtype, const Shape& shape) {
  // Besides the usual field, coremltools may write any number as raw bytes, and narrow integers as
  // ints.
  int number = field_for(dtype);
  if (is_integer(dtype) && tensor.has(elements::kInts)) number = elements::kInts;
  if ((is_integer(dtype) || is_float(dtype)) && tensor.has(elements::kBytes)) {
    number = elements::kBytes;
  }
  Message values = tensor.message(number);
  switch (number) {
    case elements::kStrings: return {shape, values.texts(field::repeated_strings::kValues)};
    case elements::kBytes:
      return Constant(from_bytes(values.bytes(field::repeated_bytes::kValues), dtype, shape));
    case elements::kFloats:
    case elements::kDoubles:
      return Constant(from_bytes(values.floats(field::repeated_floats::kValues), dtype, shape));
    default:
      return Constant(from_integers(values.integers(field::repeated_ints::kValues), dtype, shape));
  }
}

MessageWriter encode_elements(const Constant& constant) {
  const int number = field_for(constant.dtype());
  MessageWriter values;
  if (number == elements::kStrings) {
    for (const std::string& text : constant.strings()) {
      values.bytes(field::repeated_strings::kValues, text);
    }
  } else if (number == elements::kInts || number == elements::kLongInts) {
    values.integers(field::repeated_ints::kValues,
                    constant.tensor().as(DType::int64).values<int64_t>());
  } else {
    // Packed floats and booleans are laid out as they are in memory.
    const Tensor tensor = constant.tensor();
    values.text(field::repeated_floats::kValues,
                {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
  }
  return MessageWriter().message(number, values);
}

Constant decode_scalar(std::string_view value, DType dtype) {
  return decode_elements(Message(value)
                             .message(field::value::kImmediateValue)
                             .message(field::immediate_value::kTensor),
                         dtype, {});
}

std::string encode_scalar(const Constant& scalar) {
  return MessageWriter()
      .bytes(field::value::kType, encode_type({.dtype = scalar.dtype()}))
      .message(field::value::kImmediateValue,
               MessageWriter().message(field::immediate_value::kTensor, encode_elements(scalar)))
      .take();
}

Constant decode_list(Message list, const ir::Type& type) {
  std::vector<std::string> strings;
  std::string bytes;
  const std::vector<std::string_view> items = list.repeated(field::list_value::kValues);
  const Shape shape = {std::ssize(items)};
  require(type.list_length == Shape::kUnknown || type.list_length == shape[0],
          "a list of length {} holds {} items", type.list_length, shape[0]);
  for (const std::string_view item : items) {
    const Constant scalar = decode_scalar(item, type.dtype);
    if (type.dtype == DType::string) {
      strings.push_back(scalar.strings()[0]);
    } else {
      const Tensor number = scalar.tensor();
      bytes.append(reinterpret_cast<const char*>(number.bytes().data()), number.bytes().size());
    }
  }
  if (type.dtype == DType::string) return {shape, std::move(strings)};
  return Constant(from_bytes(bytes, type.dtype, shape));
}

MessageWriter encode_list(const Constant& list) {
  MessageWriter items;
  for (const std::string& text : list.strings()) {
    items.bytes(field::list_value::kValues, encode_string(text));
  }
  if (list.dtype() == DType::string) return items;
  const Tensor numbers = list.tensor();
  for (int64_t i = 0; i < numbers.count(); ++i) {
    const std::byte* item = numbers.bytes().data() + byte_size(list.dtype(), i);
    items.bytes(field::list_value::kValues,
                encode_scalar(Constant(Tensor(list.dtype(), {}, item, nullptr))));
  }
  return items;
}

bool is_list_of_scalars(const ir::Type& type) {
  return type.kind == ir::TypeKind::list && type.shape.rank() == 0 &&
         bit_width(type.dtype) % 8 == 0;
}

}  // namespace

ir::Value decode_constant(std::string_view encoded, WeightReader& weights) {
  Message message(encoded);
  ir::Value value{.type = decode_type(message.bytes(field::value::kType))};
  const ir::Type& type = value.type;
  require(type.ranked, "a constant has no shape");
  Message immediate = message.message(field::value::kImmediateValue);
  if (is_list_of_scalars(type)) {
    value.constant = decode_list(immediate.message(field::immediate_value::kList), type);
  } else if (type.kind != ir::TypeKind::tensor) {
    fail(ErrorCode::unsupported, "a constant is neither a tensor nor a list of scalars");
  } else if (message.has(field::value::kBlobFileValue)) {
    Message blob = message.message(field::value::kBlobFileValue);
    value.constant = weights.read({blob.text(field::blob_file_value::kFileName),
                                   blob.integer(field::blob_file_value::kOffset)},
                                  type.dtype, type.shape);
  } else {
    value.constant =
        decode_elements(immediate.message(field::immediate_value::kTensor), type.dtype, type.shape);
  }
  value.opaque = UnknownFields{.inner = message.rest()}.pack();
  return value;
}

std::string encode_constant(const ir::Value& value, ir::Opset opset, WeightWriter& weights) {
  const ir::Type& type = value.type;
  require(value.constant.has_value(), "'{}' must be a constant", value.name);
  const Constant& constant = *value.constant;
  const bool list = is_list_of_scalars(type);
  require(constant.dtype() == type.dtype && (list || constant.shape() == type.shape),
          "'{}' is declared as {} {}, but holds {} {}", value.name, type.dtype, type.shape,
          constant.dtype(), constant.shape());

  MessageWriter out;
  out.bytes(field::value::kType, encode_type(type));
  MessageWriter body;
  if (list) {
    out.message(field::value::kImmediateValue,
                body.message(field::immediate_value::kList, encode_list(constant)));
  } else if (belongs_in_weight_file(constant, opset)) {
    const BlobReference blob = weights.write(constant);
    out.message(field::value::kBlobFileValue,
                body.text(field::blob_file_value::kFileName, blob.file)
                    .integer(field::blob_file_value::kOffset, blob.offset));
  } else {
    out.message(field::value::kImmediateValue,
                body.message(field::immediate_value::kTensor, encode_elements(constant)));
  }
  return out.fields(UnknownFields::unpack(value.opaque).inner).take();
}

void set_const_value(ir::Value& output, const ir::Value& literal) {
  require(literal.type.kind == output.type.kind && literal.type.dtype == output.type.dtype &&
              literal.type.shape == output.type.shape && output.type.ranked,
          "it is declared as {} {}, but holds {} {}", output.type.dtype, output.type.shape,
          literal.type.dtype, literal.type.shape);
  output.constant = literal.constant;
  output.opaque += literal.opaque;
}

std::string decode_string(std::string_view encoded) {
  return decode_scalar(encoded, DType::string).strings()[0];
}

std::string encode_string(std::string_view text) {
  return encode_scalar(Constant({}, {std::string(text)}));
}

}  // namespace russet::formats
