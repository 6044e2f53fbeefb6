#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "ir/constant.h"
#include "ir/opset.h"

// An ML Program as plain data. Copying one is cheap, since constants share their contents, so a
// pass takes a copy and edits it.

namespace russet::ir {

/// Encoded fields that Russet does not interpret. Only src/formats reads them, to write them back.
using Opaque = std::string;

enum class TypeKind { tensor, list, state, dictionary, other };

/// A declared type. `dtype` and `shape` describe the tensor, the list's elements or the state's
/// contents; a dictionary maps `key` to `dtype`.
struct Type {
  DType dtype = DType::fp32;
  Shape shape;
  TypeKind kind = TypeKind::tensor;
  /// If false, `shape` says nothing.
  bool ranked = true;
  int64_t list_length = Shape::kUnknown;
  DType key = DType::string;
  Opaque opaque;

  bool is_float_tensor() const { return kind == TypeKind::tensor && is_float(dtype); }
};

/// An index into Function::values.
using ValueId = uint32_t;

struct Value {
  /// Empty for a literal: a constant that is written in the op that uses it.
  std::string name;
  Type type;
  /// Set for literals and the outputs of `const` ops. A list of scalars is held with rank 1.
  std::optional<Constant> constant;
  Opaque opaque;
};

struct Argument {
  std::string parameter;
  /// More than one only for a variadic parameter.
  std::vector<ValueId> values;
};

struct Block;
struct CustomCode;

/// `constexpr_*` ops have their parameters in `inputs`, whichever way their opset stores them.
struct Operation {
  std::string type;
  /// The `name` attribute, which need not be an output's name.
  std::string name;
  std::vector<Argument> inputs;
  std::vector<ValueId> outputs;
  std::vector<Block> blocks;
  Opaque opaque;

  /// Null if the parameter is not bound.
  const Argument* find(std::string_view parameter) const;
  /// The first value bound to the parameter. Throws if there is none.
  ValueId input(std::string_view parameter) const;
  void set_input(std::string_view parameter, ValueId value);

  bool is_const() const { return type == "const"; }
  bool is_constexpr() const { return type.starts_with("constexpr_"); }
};

/// Ops in the order in which they run. They may use the values of the blocks around them.
struct Block {
  std::vector<ValueId> inputs;
  std::vector<Operation> operations;
  std::vector<ValueId> outputs;
  Opaque opaque;
};

/// In static single assignment: each value is defined once, before it is used. The reader checks.
struct Function {
  std::string name;
  Opset opset = Opset::ios15;
  /// The values of every block. Entries that nothing refers to are ignored.
  std::vector<Value> values;
  /// Its inputs are the function's inputs, states included.
  Block body;
  Opaque opaque;
  std::vector<std::shared_ptr<const CustomCode>> custom_layers;

  ValueId add(Value value);
  const Value& operator[](ValueId id) const { return values[id]; }
  Value& operator[](ValueId id) { return values[id]; }
};

struct Program {
  std::vector<Function> functions;
  Opaque opaque;
};

/// Visits each op of `block`, each before those of its nested blocks.
void for_each_op(const Block& block, FunctionRef<void(const Operation&)> visit);
void edit_each_op(Block& block, FunctionRef<void(Operation&)> edit);

/// Visits each value that `op` reads, and those that its nested blocks read or return.
void for_each_use(const Operation& op, FunctionRef<void(ValueId)> visit);

/// How messages name an op: "conv 'stem'".
std::string describe(const Function& function, const Operation& op);

}  // namespace russet::ir
