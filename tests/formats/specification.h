#pragma once

#include <string>
#include <vector>

#include "formats/protobuf.h"
#include "formats/schema.h"

// Pieces of a specification, written field by field, so that tests can say what no writer would.

namespace russet::test {

namespace field = formats::field;
using Proto = formats::MessageWriter;

inline constexpr int kFp32 = field::tensor_type::kFloat32;
inline constexpr int kInt8 = field::tensor_type::kInt8;
inline constexpr int kInt32 = field::tensor_type::kInt32;

inline Proto wrap(int number, const Proto& inner) { return Proto().message(number, inner); }

/// An entry of a protobuf map.
inline Proto entry(const std::string& key, const Proto& value) {
  return Proto().text(1, key).message(2, value);
}

inline Proto tensor_type(int dtype, const std::vector<int64_t>& shape) {
  Proto tensor = Proto()
                     .integer(field::tensor_type::kDataType, dtype)
                     .integer(field::tensor_type::kRank, std::ssize(shape));
  for (const int64_t size : shape) {
    tensor.message(
        field::tensor_type::kDimensions,
        wrap(field::dimension::kConstant, Proto().integer(field::constant_dimension::kSize, size)));
  }
  return wrap(field::value_type::kTensorType, tensor);
}

inline Proto declaration(const std::string& name, const Proto& type = tensor_type(kFp32, {})) {
  return Proto()
      .text(field::named_value_type::kName, name)
      .message(field::named_value_type::kType, type);
}

inline Proto integers_value(const Proto& type, const std::vector<int64_t>& values) {
  return wrap(field::value::kType, type)
      .message(field::value::kImmediateValue,
               wrap(field::immediate_value::kTensor,
                    wrap(field::tensor_value::kInts,
                         Proto().integers(field::repeated_ints::kValues, values))));
}

inline Proto blob_value(const Proto& type, const std::string& file, int64_t offset) {
  return wrap(field::value::kType, type)
      .message(field::value::kBlobFileValue, Proto()
                                                 .text(field::blob_file_value::kFileName, file)
                                                 .integer(field::blob_file_value::kOffset, offset));
}

inline Proto const_op(const Proto& output, const Proto& value) {
  return Proto()
      .text(field::operation::kType, "const")
      .message(field::operation::kOutputs, output)
      .message(field::operation::kAttributes, entry("val", value));
}

inline Proto relu_op(const std::string& input, const std::string& output) {
  return Proto()
      .text(field::operation::kType, "relu")
      .message(
          field::operation::kInputs,
          entry("x", wrap(field::argument::kArguments, Proto().text(field::binding::kName, input))))
      .message(field::operation::kOutputs, declaration(output));
}

inline Proto block_of(const std::vector<Proto>& ops, const std::string& output = "y") {
  Proto block = Proto().text(field::block::kOutputs, output);
  for (const Proto& op : ops) block.message(field::block::kOperations, op);
  return block;
}

/// Its input is "x".
inline Proto function_of(const Proto& block, const std::string& opset = "CoreML7") {
  return wrap(field::function::kInputs, declaration("x"))
      .text(field::function::kOpset, opset)
      .message(field::function::kBlockSpecializations, entry(opset, block));
}

inline Proto program_of(const Proto& function) {
  return Proto()
      .integer(field::program::kVersion, 1)
      .message(field::program::kFunctions, entry("main", function));
}

inline Proto model_of(const Proto& block) {
  return Proto()
      .integer(field::model::kSpecificationVersion, 8)
      .message(field::model::kMlProgram, program_of(function_of(block)));
}

}  // namespace russet::test
