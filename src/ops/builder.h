#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/name_table.h"
#include "ir/program.h"

namespace russet::ops {

/// Appends ops to a block. Every name that it is given is a hint, which it makes unique.
class Builder {
 public:
  using Inputs = std::vector<ir::Argument>;

  /// Appends to the function's body.
  explicit Builder(ir::Function& function);

  /// Appends to `operations` from now on. To rewrite a block, move its ops out, then append() those
  /// that stay and build the rest.
  void append_to(std::vector<ir::Operation>& operations) { operations_ = &operations; }
  void append(ir::Operation op);

  ir::Function& function() const { return function_; }

  /// Adds an input to the function.
  ir::ValueId input(std::string_view name, const ir::Type& type);
  /// Adds a value that nothing defines yet, such as a nested block's input.
  ir::ValueId value(std::string_view name, const ir::Type& type);

  /// Each of these appends a `const` op.
  ir::ValueId constant(const ir::Constant& contents, std::string_view name = "const");
  ir::ValueId constant(const Tensor& contents, std::string_view name = "const");
  ir::ValueId integer(int32_t number);
  ir::ValueId integers(const std::vector<int32_t>& numbers);
  ir::ValueId real(float number, DType dtype);
  ir::ValueId flag(bool truth);
  ir::ValueId text(std::string string);

  /// A constant that is written inside the op that uses it, as those of `constexpr_*` ops must be.
  ir::ValueId literal(const ir::Constant& contents);

  /// Appends an op with one output, typed by the op's shape rule. The shapes must be fixed.
  ir::ValueId op(std::string_view type, Inputs inputs, std::string_view name = {});
  /// Appends an op with one output of a given type.
  ir::ValueId typed_op(std::string_view type, Inputs inputs, const ir::Type& result,
                       std::string_view name = {});

 private:
  std::string unique_name(std::string_view hint);

  ir::Function& function_;
  std::vector<ir::Operation>* operations_;
  /// The names in use, each with the last suffix that was tried on it.
  NameTable<int> names_;
};

}  // namespace russet::ops
