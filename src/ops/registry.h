#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "ops/call.h"
#include "ops/signature.h"
#include "ops/traits.h"

namespace russet::ops {

using Types = std::vector<TensorType>;

/// Gives the types of an op's outputs from inputs whose shapes are fixed. It throws for whatever a
/// binding could not run safely, so that bindings and kernels need no checks of their own, except
/// on values that arrive at run time.
using ShapeRule = Types (*)(const Call&);

enum class Effect {
  pure,      ///< Equal inputs give equal outputs, so the op may be folded.
  random,    ///< It is run every time.
  executor,  ///< Control flow, state and classification. Only state ops have shape rules.
};

/// What an op means from one opset on, until a later definition replaces it.
struct Definition {
  std::string_view name;
  ir::Opset since;
  std::vector<Parameter> parameters;
  ShapeRule rule;
  Effect effect;

  const Parameter* find(std::string_view parameter) const;
};

/// What each file in families/ fills.
class Registry {
 public:
  /// See parse_signature(). Both strings must be literals.
  void add(std::string_view name, ir::Opset since, std::string_view signature, ShapeRule rule,
           Effect effect = Effect::pure);

  /// Those of an op that has been added, to be filled in.
  Traits& traits(std::string_view name) { return traits_.at(name); }
  /// Gives each of the ops a trait.
  void mark(bool Traits::*trait, std::initializer_list<std::string_view> names);

 private:
  friend const std::vector<Definition>& all_definitions();
  friend const Traits& traits_of(const ir::Operation& op);

  static const Registry& filled();

  std::vector<Definition> definitions_;
  std::unordered_map<std::string_view, Traits> traits_;
};

/// By name, then by opset.
const std::vector<Definition>& all_definitions();

/// Null if the opset has no such op.
const Definition* find_definition(std::string_view name, ir::Opset opset);
/// Throws if the opset has no such op.
const Definition& definition_of(std::string_view name, ir::Opset opset);

/// Checks that the op's inputs have the names, numbers and dtypes that its signature allows.
void check_signature(const Call& call);

/// The rule of an op whose output is like its input `x`.
Types same_as_x(const Call& call);

}  // namespace russet::ops
