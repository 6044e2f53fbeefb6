#include <algorithm>

#include "base/fail.h"
#include "base/heartbeat.h"
#include "formats/constant_codec.h"
#include "formats/names_in_scope.h"
#include "formats/program_codec.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "formats/type_codec.h"
#include "ir/use_def.h"

namespace russet::formats {
namespace {

/// Whether Core ML wants a constant for this parameter written in the op, not in a `const` op.
bool takes_literal(const ir::Operation& op, std::string_view parameter) {
  return op.is_constexpr() || (op.type == "classify" && parameter == "classes") ||
         (op.type == "reshape_like" && parameter != "x" && parameter != "ref_tensors");
}

/// Throws if an unknown attribute refers to a blob: it is copied verbatim, but offsets in the
/// weight file change.
std::string_view checked_unknown_fields(const ir::Opaque& opaque, int attributes_field) {
  for (const auto& [key, value] : Message(opaque).map(attributes_field)) {
    if (Message(value).has(field::value::kBlobFileValue)) {
      fail(ErrorCode::unsupported, "the unknown attribute '{}' refers to a weight file", key);
    }
  }
  return opaque;
}

std::string encode_declaration(const ir::Value& value, std::string_view name) {
  return MessageWriter()
      .text(field::named_value_type::kName, name)
      .bytes(field::named_value_type::kType, encode_type(value.type))
      .fields(UnknownFields::unpack(value.opaque).outer)
      .take();
}

/// Sorts as the decoder does, so that reading and writing again changes no byte.
std::vector<ir::Argument> sorted_by_parameter(std::vector<ir::Argument> arguments) {
  std::sort(arguments.begin(), arguments.end(),
            [](const auto& a, const auto& b) { return a.parameter < b.parameter; });
  return arguments;
}

class FunctionEncoder {
 public:
  FunctionEncoder(const ir::Function& function, WeightWriter& weights)
      : function_(function), weights_(weights), use_def_(function) {
    for (const ir::Value& value : function.values) taken_names_.add(value.name);
  }

  std::string encode() {
    const std::string_view opset = ir::opset_name(function_.opset);
    MessageWriter out;
    const std::string body = encode_block(function_.body, &out);
    return out.text(field::function::kOpset, opset)
        .map_entry(field::function::kBlockSpecializations, opset, body)
        .fields(checked_unknown_fields(function_.opaque, field::function::kAttributes))
        .take();
  }

 private:
  std::string declare(ir::ValueId id) {
    names_.define(function_[id].name, id);
    return encode_declaration(function_[id], function_[id].name);
  }

  /// The file refers to values by name alone, so the name must resolve to this value.
  const std::string& refer_to(ir::ValueId id) const {
    const std::string& name = function_[id].name;
    require(names_.find(name) == id, "'{}' is the name of two values", name);
    return name;
  }

  /// The inputs of a function's own block are declared on `function`.
  std::string encode_block(const ir::Block& block, MessageWriter* function = nullptr) {
    names_.enter_block();
    MessageWriter out;
    for (const ir::ValueId input : block.inputs) {
      if (function != nullptr) {
        function->bytes(field::function::kInputs, declare(input));
      } else {
        out.bytes(field::block::kInputs, declare(input));
      }
    }
    for (const ir::Operation& op : block.operations) {
      Heartbeat::beat();
      if (op.is_const() && is_written_only_as_literal(op.outputs.at(0))) continue;
      at_place({.op = ir::describe(function_, op)}, [&] { append_op(op, out); });
    }
    for (const ir::ValueId output : block.outputs) {
      const std::string name = name_for(output, "result", out);
      out.bytes(field::block::kOutputs, name);
    }
    names_.leave_block();
    return out.fields(checked_unknown_fields(block.opaque, field::block::kAttributes)).take();
  }

  bool is_written_only_as_literal(ir::ValueId id) const {
    for (const ir::Operation* consumer : use_def_.consumers(id)) {
      for (const auto& [parameter, values] : consumer->inputs) {
        const bool bound = std::find(values.begin(), values.end(), id) != values.end();
        if (bound && !takes_literal(*consumer, parameter)) return false;
      }
    }
    return !use_def_.consumers(id).empty() && !use_def_.is_returned(id);
  }

  void append_op(const ir::Operation& op, MessageWriter& block) {
    MessageWriter out;
    out.text(field::operation::kType, op.type);
    for (const ir::Argument& argument : sorted_by_parameter(op.inputs)) {
      if (argument.values.empty()) continue;
      if (takes_attributes(op, function_.opset)) {
        out.map_entry(field::operation::kAttributes, argument.parameter,
                      constant(argument.values[0]));
      } else {
        out.map_entry(field::operation::kInputs, argument.parameter,
                      encode_bindings(op, argument, block));
      }
    }
    for (const ir::Block& nested : op.blocks) {
      out.bytes(field::operation::kBlocks, encode_block(nested));
    }
    for (const ir::ValueId output : op.outputs) {
      out.bytes(field::operation::kOutputs, declare(output));
    }
    if (!op.name.empty()) {
      out.map_entry(field::operation::kAttributes, "name", encode_string(op.name));
    }
    if (op.is_const()) out.map_entry(field::operation::kAttributes, "val", constant(op.outputs[0]));
    out.fields(checked_unknown_fields(op.opaque, field::operation::kAttributes));
    block.message(field::block::kOperations, out);
  }

  std::string encode_bindings(const ir::Operation& op, const ir::Argument& argument,
                              MessageWriter& block) {
    MessageWriter bindings;
    for (const ir::ValueId id : argument.values) {
      MessageWriter binding;
      if (function_[id].constant && takes_literal(op, argument.parameter)) {
        binding.bytes(field::binding::kValue, constant(id));
      } else {
        const std::string& owner = op.outputs.empty() ? op.type : function_[op.outputs[0]].name;
        binding.bytes(field::binding::kName, name_for(id, owner + "_" + argument.parameter, block));
      }
      bindings.message(field::argument::kArguments, binding);
    }
    return bindings.take();
  }

  /// A literal has no name, so it gets a `const` op in `block`, named after `stem`.
  std::string name_for(ir::ValueId id, const std::string& stem, MessageWriter& block) {
    if (!function_[id].name.empty()) return refer_to(id);
    std::string name = stem;
    for (int n = 1; !taken_names_.add(name).second; ++n) name = fmt::format("{}_{}", stem, n);
    block.message(field::block::kOperations,
                  MessageWriter()
                      .text(field::operation::kType, "const")
                      .bytes(field::operation::kOutputs, encode_declaration(function_[id], name))
                      .map_entry(field::operation::kAttributes, "name", encode_string(name))
                      .map_entry(field::operation::kAttributes, "val", constant(id)));
    return name;
  }

  std::string constant(ir::ValueId id) {
    return encode_constant(function_[id], function_.opset, weights_);
  }

  const ir::Function& function_;
  WeightWriter& weights_;
  ir::UseDef use_def_;
  NamesInScope names_;
  NameTable<bool> taken_names_;
};

}  // namespace

bool takes_attributes(const ir::Operation& op, ir::Opset opset) {
  return op.is_constexpr() &&
         (opset < ir::Opset::ios18 || op.type == "constexpr_affine_dequantize");
}

std::string encode_program(const ir::Program& program, WeightWriter& weights) {
  MessageWriter out;
  out.integer(field::program::kVersion, kProgramVersion);
  for (const ir::Function& function : program.functions) {
    at_place({.function = function.name}, [&] {
      out.map_entry(field::program::kFunctions, function.name,
                    FunctionEncoder(function, weights).encode());
    });
  }
  return out.fields(checked_unknown_fields(program.opaque, field::program::kAttributes)).take();
}

}  // namespace russet::formats
