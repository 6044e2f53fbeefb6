#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/constant_codec.h"
#include "formats/names_in_scope.h"
#include "formats/program_codec.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "formats/type_codec.h"

namespace russet::formats {
namespace {

class FunctionDecoder {
 public:
  FunctionDecoder(ir::Function& function, WeightReader& weights)
      : function_(function), weights_(weights) {}

  void decode(Message message) {
    const std::string opset = message.text(field::function::kOpset);
    const std::optional<ir::Opset> known = ir::opset_named(opset);
    if (!known) fail(ErrorCode::unsupported, "the opset '{}' is not supported", opset);
    function_.opset = *known;
    const Message::Map blocks = message.map(field::function::kBlockSpecializations);
    require(blocks.contains(opset), "there is no block for the opset '{}'", opset);
    function_.body =
        decode_block(Message(blocks.at(opset)), message.repeated(field::function::kInputs));
    function_.opaque = message.rest();
  }

 private:
  ir::ValueId declare(std::string_view encoded) {
    Message message(encoded);
    ir::Value value{.name = message.text(field::named_value_type::kName),
                    .type = decode_type(message.bytes(field::named_value_type::kType))};
    value.opaque = UnknownFields{.outer = message.rest()}.pack();
    const ir::ValueId id = function_.add(std::move(value));
    names_.define(function_[id].name, id);
    return id;
  }

  /// The inputs of a function's own block are declared on the function, and passed in.
  ir::Block decode_block(Message message, std::vector<std::string_view> inputs = {}) {
    names_.enter_block();
    for (const std::string_view input : message.repeated(field::block::kInputs)) {
      inputs.push_back(input);
    }
    ir::Block block;
    for (const std::string_view input : inputs) block.inputs.push_back(declare(input));
    const std::vector<std::string_view> ops = message.repeated(field::block::kOperations);
    check_limit(Limit::ops, op_count_ += std::ssize(ops), "ops are in one function");
    block.operations.reserve(ops.size());
    for (const std::string_view op : ops) block.operations.push_back(decode_op(Message(op)));
    for (const std::string& name : message.texts(field::block::kOutputs)) {
      block.outputs.push_back(names_.find(name));
    }
    block.opaque = message.rest();
    names_.leave_block();
    return block;
  }

  ir::Operation decode_op(Message message) {
    ir::Operation op{.type = message.text(field::operation::kType)};
    Message::Map attributes = message.map(field::operation::kAttributes);
    if (const auto name = attributes.extract("name")) op.name = decode_string(name.mapped());

    at_place({.op = ir::describe(function_, op)}, [&] {
      for (const auto& [parameter, argument] : message.map(field::operation::kInputs)) {
        op.inputs.push_back({std::string(parameter), decode_bindings(Message(argument))});
      }
      for (const std::string_view block : message.repeated(field::operation::kBlocks)) {
        op.blocks.push_back(decode_block(Message(block)));
      }
      for (const std::string_view output : message.repeated(field::operation::kOutputs)) {
        op.outputs.push_back(declare(output));
      }
      if (op.is_const()) take_value(op, attributes);
      if (op.is_constexpr()) take_parameters(op, attributes);
    });

    MessageWriter rest;
    for (const auto& [key, value] : attributes) {
      rest.map_entry(field::operation::kAttributes, key, value);
    }
    op.opaque = rest.fields(message.rest()).take();
    return op;
  }

  std::vector<ir::ValueId> decode_bindings(Message argument) {
    std::vector<ir::ValueId> values;
    for (const std::string_view encoded : argument.repeated(field::argument::kArguments)) {
      Message binding(encoded);
      values.push_back(binding.has(field::binding::kValue)
                           ? add_literal(binding.bytes(field::binding::kValue))
                           : names_.find(binding.text(field::binding::kName)));
    }
    return values;
  }

  ir::ValueId add_literal(std::string_view encoded) {
    return function_.add(decode_constant(encoded, weights_));
  }

  void take_value(const ir::Operation& op, Message::Map& attributes) {
    const auto encoded = attributes.extract("val");
    require(!encoded.empty() && op.outputs.size() == 1 && op.inputs.empty() && op.blocks.empty(),
            "a const needs a value and one output, and nothing else");
    set_const_value(function_[op.outputs[0]], decode_constant(encoded.mapped(), weights_));
  }

  /// The definitions of iOS16 keep their parameters in attributes.
  void take_parameters(ir::Operation& op, Message::Map& attributes) {
    if (!op.inputs.empty()) return;
    for (const auto& [parameter, value] : std::exchange(attributes, {})) {
      op.inputs.push_back({std::string(parameter), {add_literal(value)}});
    }
  }

  ir::Function& function_;
  WeightReader& weights_;
  NamesInScope names_;
  int64_t op_count_ = 0;
};

}  // namespace

ir::Program decode_program(std::string_view encoded, WeightReader& weights) {
  Message message(encoded);
  if (const int64_t version = message.integer(field::program::kVersion);
      version > kProgramVersion) {
    fail(ErrorCode::unsupported, "ML Programs of version {} are not supported", version);
  }
  ir::Program program;
  for (const auto& entry : message.map(field::program::kFunctions)) {
    ir::Function& function = program.functions.emplace_back();
    function.name = entry.first;
    at_place({.function = function.name},
             [&] { FunctionDecoder(function, weights).decode(Message(entry.second)); });
  }
  program.opaque = message.rest();
  return program;
}

}  // namespace russet::formats
