#include <algorithm>

#include "base/fail.h"
#include "formats/mil_text/mil_text.h"
#include "formats/mil_text/scanner.h"
#include "formats/program_codec.h"
#include "russet/internal/text.h"

namespace russet::formats {
namespace {

constexpr size_t kIndent = 4;

/// Adds ", " before all but the first item.
void add_item(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

std::string in_quotes(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return fmt::format("\"{}\"", printable(escaped));
}

std::string name_text(const std::string& name) {
  return is_identifier(name) ? name : in_quotes(name);
}

std::string type_text(const ir::Type& type) {
  std::string tensor(dtype_name(type.dtype));
  if (!type.ranked || type.shape.rank() > 0) {
    tensor = fmt::format("tensor<{}, {}>", type.dtype, type.ranked ? to_string(type.shape) : "[*]");
  }
  switch (type.kind) {
    case ir::TypeKind::tensor: return tensor;
    case ir::TypeKind::state: return fmt::format("state<{}>", tensor);
    case ir::TypeKind::dictionary: return fmt::format("dict<{}, {}>", type.key, tensor);
    case ir::TypeKind::list:
      return fmt::format("list<{}, {}>", tensor,
                         type.list_length < 0 ? "?" : std::to_string(type.list_length));
    case ir::TypeKind::other: break;
  }
  fail(ErrorCode::unsupported, "a value has a type that Russet cannot print");
}

/// Nested lists of what `element` gives for each index.
std::string nested_text(const Shape& shape, FunctionRef<std::string(int64_t)> element) {
  const int64_t count = shape.count();
  if (count == 0) return "[]";
  const Shape strides = shape.strides();
  const auto lists_that_start_at = [&](int64_t index) {
    size_t lists = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (index % (strides[axis] * shape[axis]) == 0) ++lists;
    }
    return lists;
  };
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    add_item(text, std::string(lists_that_start_at(i), '[') + element(i));
    text.append(lists_that_start_at(i + 1), ']');
  }
  return text;
}

std::string elements_text(const ir::Constant& constant) {
  const DType dtype = constant.dtype();
  const Shape& shape = constant.shape();
  if (dtype == DType::string) {
    return nested_text(shape, [&](int64_t i) { return in_quotes(constant.strings()[i]); });
  }
  const Tensor wide = constant.tensor().as(is_float(dtype) ? DType::fp64 : DType::int64);
  return nested_text(shape, [&](int64_t i) -> std::string {
    if (is_float(dtype)) return fmt::format("{:a}", wide.values<double>()[i]);
    const int64_t value = wide.values<int64_t>()[i];
    if (dtype == DType::boolean) return value != 0 ? "true" : "false";
    return dtype == DType::uint64 ? std::to_string(static_cast<uint64_t>(value))
                                  : std::to_string(value);
  });
}

class FunctionPrinter {
 public:
  FunctionPrinter(const ir::Function& function, const BlobOrigins& origins, std::string& out)
      : function_(function), origins_(origins), out_(out) {}

  void print() {
    const auto* opset = std::find_if(std::begin(kOpsetTags), std::end(kOpsetTags),
                                     [&](const auto& row) { return row.first == function_.opset; });
    out_.append(kIndent, ' ');
    out_ += fmt::format("func {}<{}>({}) ", name_text(function_.name), opset->second,
                        declarations(function_.body.inputs));
    print_body(function_.body, kIndent);
    out_ += ";\n";
  }

 private:
  using ValueIds = std::vector<ir::ValueId>;

  std::string declarations(const ValueIds& ids) const {
    std::string list;
    for (const ir::ValueId id : ids) {
      add_item(list, type_text(function_[id].type) + " " + name_text(function_[id].name));
    }
    return list;
  }

  std::string literal(ir::ValueId id) const {
    const ir::Value& value = function_[id];
    if (!value.constant) fail(ErrorCode::bad_model, "'{}' must be a constant", value.name);
    const auto origin = origins_.find(value.constant->identity());
    if (origin == origins_.end()) {
      return fmt::format("{}({})", type_text(value.type), elements_text(*value.constant));
    }
    const BlobReference& blob = origin->second.blob;
    return fmt::format("{}(BLOBFILE(path = string({}), offset = uint64({})))",
                       type_text(value.type), in_quotes(blob.file), blob.offset);
  }

  std::string operands(const ValueIds& ids) const {
    std::string list;
    for (const ir::ValueId id : ids) {
      add_item(list, function_[id].name.empty() ? literal(id) : name_text(function_[id].name));
    }
    return list;
  }

  void print_body(const ir::Block& block, size_t indent) {
    out_ += "{\n";
    for (const ir::Operation& op : block.operations) print_op(op, indent + kIndent);
    out_.append(indent, ' ');
    out_ += fmt::format("}} -> ({})", operands(block.outputs));
  }

  bool holds_parameters(const ir::Operation& op) const {
    return takes_attributes(op, function_.opset) &&
           std::all_of(op.inputs.begin(), op.inputs.end(), [&](const ir::Argument& argument) {
             return argument.values.size() == 1 && function_[argument.values[0]].name.empty();
           });
  }

  void print_op(const ir::Operation& op, size_t indent) {
    std::string arguments;
    std::string attributes;
    if (!op.name.empty()) attributes = fmt::format("name = string({})", in_quotes(op.name));
    if (op.is_const()) add_item(attributes, "val = " + literal(op.outputs.at(0)));
    std::string& parameters = holds_parameters(op) ? attributes : arguments;
    for (const auto& [parameter, values] : op.inputs) {
      const std::string list = operands(values);
      add_item(parameters, fmt::format("{} = {}", name_text(parameter),
                                       values.size() == 1 ? list : "(" + list + ")"));
    }

    out_.append(indent, ' ');
    if (!op.outputs.empty()) out_ += declarations(op.outputs) + " = ";
    out_ += fmt::format("{}({})", name_text(op.type), arguments);
    if (!attributes.empty()) out_ += fmt::format("[{}]", attributes);
    for (const ir::Block& block : op.blocks) {
      out_ += '\n';
      out_.append(indent + kIndent, ' ');
      if (!block.inputs.empty()) out_ += fmt::format("({}) ", declarations(block.inputs));
      print_body(block, indent + kIndent);
    }
    out_ += ";\n";
  }

  const ir::Function& function_;
  const BlobOrigins& origins_;
  std::string& out_;
};

}  // namespace

std::string print_program(const ir::Program& program, const BlobOrigins& origins) {
  std::string out = "program(1.3)\n{\n";
  for (const ir::Function& function : program.functions) {
    at_place({.function = function.name}, [&] { FunctionPrinter(function, origins, out).print(); });
  }
  out += "}\n";
  return out;
}

}  // namespace russet::formats
