#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/limits.h"
#include "formats/constant_codec.h"
#include "formats/mil_text/literals.h"
#include "formats/mil_text/mil_text.h"
#include "formats/names_in_scope.h"

// program    = "program" "(" version ")" attributes? "{" function* "}"
// function   = "func" name "<" opset ">" "(" declaration,* ")" attributes? body ";"
// body       = "{" operation* "}" "->" "(" operand,* ")"
// operation  = (declaration,+ "=")? name "(" argument,* ")" attributes? block* ";"
// block      = ("(" declaration,* ")")? body
// argument   = name "=" (operand | "(" operand,* ")")
// attributes = "[" (name "=" literal),* "]"

namespace russet::formats {
namespace {

/// `read` is called at each attribute's value, and returns false to skip it.
void parse_attributes(Scanner& in, FunctionRef<bool(const std::string& key)> read) {
  if (!in.at('[')) return;
  in.list("[", "]", [&] {
    const std::string key = in.name();
    in.expect("=");
    if (!read(key)) in.skip_item();
  });
}

/// The attributes of programs and functions only tell how the model was built, or repeat its
/// description.
void skip_attributes(Scanner& in) {
  parse_attributes(in, [](const std::string&) { return false; });
}

ir::Opset parse_opset(Scanner& in) {
  const std::string_view name = in.word("an opset");
  for (const auto& [opset, tag] : kOpsetTags) {
    if (name == tag) return opset;
  }
  fail(ErrorCode::unsupported, "the opset '{}' is not supported", name);
}

class FunctionParser {
 public:
  FunctionParser(Scanner& in, WeightReader& weights) : in_(in), weights_(weights) {}

  ir::Function parse(std::string name) {
    function_.name = std::move(name);
    in_.expect("<");
    function_.opset = parse_opset(in_);
    in_.expect(">");
    function_.body = parse_block();
    in_.expect(";");
    return std::move(function_);
  }

 private:
  struct Declaration {
    ir::Value value;
    size_t position;
  };

  Declaration parse_declaration() {
    ir::Type type = parse_type(in_);
    const size_t position = in_.position();
    return {{.name = in_.name(), .type = std::move(type)}, position};
  }

  ir::ValueId define(Declaration declaration) {
    const size_t resume = in_.position();
    in_.rewind(declaration.position);  // So that an error points at the name.
    const ir::ValueId id = function_.add(std::move(declaration.value));
    names_.define(function_[id].name, id);
    in_.rewind(resume);
    return id;
  }

  /// Whether the next name has one of `symbols` after it.
  bool name_is_followed_by(std::string_view symbols) {
    const size_t start = in_.position();
    in_.name();
    const bool found =
        std::any_of(symbols.begin(), symbols.end(), [&](char symbol) { return in_.at(symbol); });
    in_.rewind(start);
    return found;
  }

  ir::ValueId parse_operand() {
    if (name_is_followed_by("<(")) return function_.add(parse_literal(in_, weights_));
    return names_.find(in_.name());
  }

  ir::Block parse_block() {
    names_.enter_block();
    ir::Block block;
    if (in_.at('(')) {
      in_.list("(", ")", [&] { block.inputs.push_back(define(parse_declaration())); });
    }
    skip_attributes(in_);
    in_.expect("{");
    while (!in_.accept("}")) block.operations.push_back(parse_op());
    in_.expect("->");
    in_.list("(", ")", [&] { block.outputs.push_back(parse_operand()); });
    names_.leave_block();
    return block;
  }

  ir::Operation parse_op() {
    std::vector<Declaration> outputs;
    if (!name_is_followed_by("(")) {
      do {
        outputs.push_back(parse_declaration());
      } while (in_.accept(","));
      in_.expect("=");
    }
    ir::Operation op{.type = in_.name()};
    in_.list("(", ")", [&] { parse_argument(op); });
    // The definitions of iOS16 keep their parameters in attributes.
    const bool holds_parameters = op.is_constexpr() && op.inputs.empty();
    parse_attributes(in_, [&](const std::string& key) {
      if (key == "name") {
        op.name = parse_string(in_);
      } else if (key == "val" && op.is_const() && outputs.size() == 1) {
        set_const_value(outputs[0].value, parse_literal(in_, weights_));
      } else if (holds_parameters) {
        op.set_input(key, function_.add(parse_literal(in_, weights_)));
      } else {
        return false;
      }
      return true;
    });
    while (in_.at('(') || in_.at('{')) op.blocks.push_back(parse_block());
    require(!op.is_const() || (outputs.size() == 1 && outputs[0].value.constant &&
                               op.inputs.empty() && op.blocks.empty()),
            "a const needs a value and one output, and nothing else");
    in_.expect(";");
    for (Declaration& output : outputs) op.outputs.push_back(define(std::move(output)));
    return op;
  }

  void parse_argument(ir::Operation& op) {
    ir::Argument argument{.parameter = in_.name()};
    require(op.find(argument.parameter) == nullptr, "'{}' is given twice", argument.parameter);
    in_.expect("=");
    const auto add = [&] { argument.values.push_back(parse_operand()); };
    in_.at('(') ? in_.list("(", ")", add) : add();
    op.inputs.push_back(std::move(argument));
  }

  Scanner& in_;
  WeightReader& weights_;
  ir::Function function_;
  NamesInScope names_;
};

ir::Program parse(Scanner& in, WeightReader& weights) {
  in.expect("program");
  in.expect("(");
  if (const std::string_view version = in.word("a version"); !version.starts_with("1.")) {
    fail(ErrorCode::unsupported, "ML Programs of version {} are not supported", version);
  }
  in.expect(")");
  skip_attributes(in);
  in.expect("{");
  ir::Program program;
  std::set<std::string> names;
  do {
    in.expect("func");
    std::string name = in.name();
    require(names.insert(name).second, "the function '{}' is defined twice", name);
    program.functions.push_back(FunctionParser(in, weights).parse(std::move(name)));
  } while (!in.accept("}"));
  if (!in.at_end()) in.fail_expecting("nothing after the program");
  return program;
}

}  // namespace

ir::Program parse_program(std::string_view text, WeightReader& weights) {
  // Each op ends in a semicolon, so the limit can be checked before parsing.
  check_limit(Limit::ops, std::count(text.begin(), text.end(), ';') - 1, "ops are in the text");
  Scanner in(text);
  try {
    return parse(in, weights);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", in.location(), error.message()), error.place());
  }
}

}  // namespace russet::formats
