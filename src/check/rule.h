#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/bad_values.h"
#include "base/fail.h"
#include "ir/model.h"
#include "ops/builder.h"
#include "ops/call.h"
#include "russet/check.h"

// The arguments and results of rules.

namespace russet::rules {

/// The analyses of a function that rules need, computed once.
struct Graph {
  /// `search` has run the samples, or is null.
  Graph(const ir::Function& source, const analysis::BadValueLog* search);

  const ir::Function& function;
  const ops::Scope scope;
  const ir::UseDef uses;
  /// Indexed by ValueId. A value is dynamic if it depends on an input, a state or a random op.
  std::vector<bool> dynamic;
  std::vector<bool> feeds_softmax;
  /// Empty without samples.
  std::span<const analysis::ValueHistory> history;
};

/// One op, with its declared types, in which sizes may be unknown.
struct Site : ops::Call {
  Site(const Graph& around, const ir::Operation& op) : Call(around.scope, op), graph(around) {}

  bool is(std::initializer_list<std::string_view> types) const;
  /// Whether the parameter is bound to a plain constant.
  bool is_constant(std::string_view parameter) const;
  /// The op that makes the parameter, if it is of this type.
  std::optional<Site> producer(std::string_view parameter, std::string_view type) const;
  const ir::Type& result() const { return graph.function[output()].type; }

  bool has_samples() const { return !graph.history.empty(); }
  /// What the samples gave for a value. Without samples, the history of a value that is all zeros.
  const analysis::ValueHistory& history(ir::ValueId value) const;
  /// The fault of this kind that a sample caused in the op, or null.
  const analysis::Fault* fault(analysis::Fault::Kind kind) const;

  const Graph& graph;
};

/// Builds the ops that take the place of one. Parameters that are left out get their defaults,
/// which Core ML wants spelled out.
class Rewriter {
 public:
  using Inputs = ops::Builder::Inputs;

  Rewriter(ops::Builder& builder, const ir::Operation& replaced);

  const std::vector<ir::Operation>& built() const { return built_; }
  void reset() { built_.clear(); }

  /// The builder, for making constants.
  ops::Builder* operator->() { return &builder_; }
  ir::ValueId flags(const std::vector<bool>& truths);
  ir::Type type_of(ir::ValueId value) const { return builder_.function()[value].type; }

  ir::ValueId op(std::string_view type, Inputs inputs, const ir::Type& result);
  /// An op whose output has the type of its first input.
  ir::ValueId op(std::string_view type, Inputs inputs);
  ir::ValueId cast(ir::ValueId x, DType dtype);
  ir::ValueId reshape(ir::ValueId x, const Shape& shape);
  /// The elements [begin, end) of an axis. Both count from its end if they are negative, and an
  /// `end` of 0 is the end itself.
  ir::ValueId slice(ir::ValueId x, int axis, int32_t begin, int32_t end);

  /// Appends the last op, which takes over the name and the output of the one replaced.
  void finish(std::string_view type, Inputs inputs);
  /// Finishes with a copy of the replaced op in which these inputs are changed. An input with no
  /// values is removed.
  void finish_with(const Inputs& changes);
  Inputs inputs_with(const Inputs& changes) const;
  /// Changes the type of the output, which all its consumers must accept.
  void retype(const ir::Type& type) { builder_.function()[replaced_.outputs[0]].type = type; }

 private:
  Inputs with_defaults(std::string_view type, Inputs inputs);

  ops::Builder& builder_;
  const ir::Operation& replaced_;
  std::vector<ir::Operation> built_;
};

/// Rebuilds `copy` from the ops of `original`. An op stays unless `replace` returns true for it. If
/// any is replaced, dead ops are removed.
void replace_ops(const ir::Function& original, ir::Function& copy,
                 FunctionRef<bool(const ir::Operation&, Rewriter&)> replace);

/// Abandons a rewrite unless `condition` holds. The user is told `reason`.
inline void require_for_rewrite(bool condition, std::string_view reason) {
  if (!condition) fail(ErrorCode::unsupported, "{}", reason);
}

struct Match {
  Confidence confidence;
  std::string cause;
  /// Set if a sample showed it.
  std::optional<analysis::Sighting> seen;
  /// Whether that sample's numbers are wrong, and not just at risk.
  bool proven = false;
};
using MaybeMatch = std::optional<Match>;
using Matches = std::vector<Match>;

/// A model or one stage of a pipeline.
struct Stage {
  const ir::Model& model;
  /// The newest specification version that the target loads.
  int target;

  /// Empty unless a device would run an ML Program, so also for a lowered NeuralNetwork.
  std::span<const ir::Function> functions() const;
  const ir::Pipeline* pipeline() const { return std::get_if<ir::Pipeline>(&model.body); }
};

using FeatureList = std::vector<FeatureDescription> Interface::*;

/// Matches each feature in `list`, of every function, for which `describe` returns a cause.
Matches match_features(const Stage& stage, FeatureList list, Confidence confidence,
                       FunctionRef<std::string(const FeatureDescription&)> describe);
/// The same for inputs, outputs and states.
Matches match_every_feature(const Stage& stage, Confidence confidence,
                            FunctionRef<std::string(const FeatureDescription&)> describe);
Matches joined(std::initializer_list<Matches> lists);

/// Whether an array or an image may take a range of shapes.
bool has_shape_range(const FeatureDescription& input);
/// Whether the op makes a weight that has a scale for each block.
bool has_block_scales(const Site& site);

// Short names for the tables of rules.
inline constexpr Severity kFails = Severity::will_not_load;
inline constexpr Severity kWrong = Severity::wrong_numbers;
inline constexpr Severity kSlow = Severity::leaves_neural_engine;

/// A rule looks at each op or at each stage. It may throw for an op that is malformed, which then
/// counts as no match.
struct Rule {
  std::string_view id;
  Severity severity;
  /// Advice for the user. It also describes the rewrite, if there is one.
  std::string_view remedy;

  MaybeMatch (*match_op)(const Site&) = nullptr;
  void (*rewrite_op)(const Site&, Rewriter&) = nullptr;

  Matches (*match_stage)(const Stage&) = nullptr;
  /// Edits a copy of the stage, and repairs all that the rule matches there.
  void (*rewrite_stage)(const Stage&, ir::Model& copy) = nullptr;
};

/// For a stage that will not load.
constexpr Rule stage_rule(std::string_view id, std::string_view remedy,
                          decltype(Rule::match_stage) match,
                          decltype(Rule::rewrite_stage) rewrite = nullptr) {
  return {id, Severity::will_not_load, remedy, nullptr, nullptr, match, rewrite};
}

// Each file of rules ends with its rows of the table.
std::span<const Rule> description_rules();
std::span<const Rule> body_rules();
std::span<const Rule> interface_rules();
std::span<const Rule> op_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> number_rules();
std::span<const Rule> index_rules();
std::span<const Rule> reported_rules();
std::span<const Rule> speed_rules();

/// The one rule whose repair spans several ops: see keep_in_fp32().
inline constexpr std::string_view kOverflowRule = "overflow";

}  // namespace russet::rules
