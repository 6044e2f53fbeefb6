#include "formats/mil_text/literals.h"

#include <utility>

#include "base/convert.h"
#include "base/fail.h"
#include "russet/internal/numbers.h"

namespace russet::formats {
namespace {

using ir::Type;
using ir::TypeKind;

template <typename Number>
Number parse_digits(std::string_view word, DType dtype) {
  Number value = 0;
  require(read_number(word, value), "'{}' is not a value of {}", word, dtype);
  return value;
}

/// In decimal, or in hexadecimal as Apple's compiler writes it: -0x1.8p+3.
double parse_float(Scanner& in, DType dtype) {
  const std::string_view word = in.word("a number");
  const size_t sign = word.starts_with('-') ? 1 : 0;
  if (!word.substr(sign).starts_with("0x")) return parse_digits<double>(word, dtype);
  double size = 0;
  require(read_hexadecimal(word.substr(sign + 2), size), "'{}' is not a value of {}", word, dtype);
  return sign == 1 ? -size : size;
}

int64_t parse_integer(Scanner& in, DType dtype) {
  if (dtype == DType::boolean && in.accept("true")) return 1;
  if (dtype == DType::boolean && in.accept("false")) return 0;
  const std::string_view word = in.word("a number");
  if (dtype == DType::uint64) return static_cast<int64_t>(parse_digits<uint64_t>(word, dtype));
  const auto value = parse_digits<int64_t>(word, dtype);
  const IntegerRange range = range_of(dtype);
  require(value >= range.min && value <= range.max, "'{}' is not a value of {}", word, dtype);
  return value;
}

int64_t parse_size(Scanner& in) {
  if (in.accept("?")) return Shape::kUnknown;
  const int64_t size = parse_integer(in, DType::int64);
  require(size >= 0, "a size cannot be {}", size);
  return size;
}

DType parse_dtype(Scanner& in) {
  const std::string_view name = in.word("a type");
  if (const std::optional<DType> dtype = dtype_named(name)) return *dtype;
  const bool known = name == "bf16" || name.starts_with("fp8") || name == "tensor_buffer";
  if (known) fail(ErrorCode::unsupported, "the type {} is not supported", name);
  fail(ErrorCode::bad_model, "expected a type, but found '{}'", name);
}

/// program(1.3) writes a scalar's type as its element type alone.
Type parse_tensor_type(Scanner& in, TypeKind kind) {
  if (!in.accept("tensor")) return {.dtype = parse_dtype(in), .kind = kind};
  in.expect("<");
  Type type{.dtype = parse_dtype(in), .kind = kind};
  in.expect(",");
  in.list("[", "]", [&] {
    if (in.accept("*")) {
      type.ranked = false;
    } else {
      type.shape.push_back(parse_size(in));
    }
  });
  if (!type.ranked) type.shape = {};
  in.expect(">");
  return type;
}

/// Calls `element` at each element of nested lists, whose lengths fill in the unknown sizes of
/// `shape`. A tensor without elements may be written as [].
void parse_nested(Scanner& in, Shape& shape, int axis, FunctionRef<void()> element) {
  if (axis == shape.rank()) return element();
  int64_t length = 0;
  in.list("[", "]", [&] {
    parse_nested(in, shape, axis + 1, element);
    ++length;
  });
  if (shape[axis] == Shape::kUnknown) shape[axis] = length;
  require(length == shape[axis] || (length == 0 && shape.count() == 0),
          "a constant of the shape {} has {} items along axis {}", shape, length, axis);
}

template <typename Element, typename Parse>
std::vector<Element> parse_all(Scanner& in, Shape& shape, Parse parse) {
  std::vector<Element> elements;
  parse_nested(in, shape, 0, [&] { elements.push_back(parse()); });
  return elements;
}

ir::Constant parse_elements(Scanner& in, DType dtype, Shape shape) {
  if (dtype == DType::string) {
    auto strings = parse_all<std::string>(in, shape, [&] { return in.quoted(); });
    return {shape, std::move(strings)};
  }
  if (is_float(dtype)) {
    const auto floats = parse_all<double>(in, shape, [&] { return parse_float(in, dtype); });
    return ir::Constant(Tensor::of<double>(shape, floats).as(dtype));
  }
  const auto integers = parse_all<int64_t>(in, shape, [&] { return parse_integer(in, dtype); });
  return ir::Constant(Tensor::of<int64_t>(shape, integers).as(dtype));
}

void open_scalar(Scanner& in, DType dtype) {
  const Type type = parse_tensor_type(in, TypeKind::tensor);
  require(type.dtype == dtype && type.shape.rank() == 0, "expected one {}, but found {} {}", dtype,
          type.dtype, type.shape);
  in.expect("(");
}

BlobReference parse_blob(Scanner& in) {
  BlobReference blob;
  in.list("(", ")", [&] {
    const bool path = in.accept("path");
    if (!path && !in.accept("offset")) in.fail_expecting("'path' or 'offset'");
    in.expect("=");
    if (path) {
      blob.file = parse_string(in);
    } else {
      open_scalar(in, DType::uint64);
      blob.offset = parse_integer(in, DType::int64);
      in.expect(")");
    }
  });
  return blob;
}

}  // namespace

Type parse_type(Scanner& in) {
  Type type;
  if (in.accept("state")) {
    in.expect("<");
    type = parse_tensor_type(in, TypeKind::state);
  } else if (in.accept("list")) {
    in.expect("<");
    type = parse_tensor_type(in, TypeKind::list);
    in.expect(",");
    type.list_length = parse_size(in);
  } else if (in.accept("dict")) {
    in.expect("<");
    const DType key = parse_tensor_type(in, TypeKind::tensor).dtype;
    in.expect(",");
    type = parse_tensor_type(in, TypeKind::dictionary);
    type.key = key;
  } else {
    return parse_tensor_type(in, TypeKind::tensor);
  }
  in.expect(">");
  return type;
}

ir::Value parse_literal(Scanner& in, WeightReader& weights) {
  ir::Value value{.type = parse_type(in)};
  const Type& type = value.type;
  const bool list = type.kind == TypeKind::list && type.shape.rank() == 0;
  if (!list && type.kind != TypeKind::tensor) {
    fail(ErrorCode::unsupported, "a constant is neither a tensor nor a list of scalars");
  }
  require(type.ranked && type.shape.is_fixed(), "a constant has no fixed shape");
  in.expect("(");
  if (!list && in.accept("BLOBFILE")) {
    value.constant = weights.read(parse_blob(in), type.dtype, type.shape);
  } else {
    value.constant = parse_elements(in, type.dtype, list ? Shape{type.list_length} : type.shape);
  }
  in.expect(")");
  return value;
}

std::string parse_string(Scanner& in) {
  open_scalar(in, DType::string);
  std::string text = in.quoted();
  in.expect(")");
  return text;
}

}  // namespace russet::formats
