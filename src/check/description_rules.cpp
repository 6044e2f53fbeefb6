// Descriptions that Core ML's validator rejects, whatever the model computes.

#include <algorithm>
#include <set>

#include "check/rule.h"

namespace russet::rules {
namespace {

using enum Confidence;

constexpr int kVersionForFunctions = static_cast<int>(ir::Opset::ios18);

bool is_program(const Stage& stage) { return !stage.functions().empty(); }
/// An ML Program or a NeuralNetwork.
bool is_network(const Stage& stage) {
  return std::holds_alternative<ir::Program>(stage.model.body);
}

Matches feature_lists(const Stage& stage) {
  const bool may_have_states = is_program(stage) || stage.pipeline() != nullptr;
  Matches matches = joined({
      match_every_feature(stage, high,
                          [](const auto& it) { return it.name.empty() ? "has no name" : ""; }),
      match_features(stage, &Interface::outputs, high,
                     [](const auto& it) {
                       return it.kind == FeatureKind::state ? "is a state, among the outputs" : "";
                     }),
      match_features(stage, &Interface::states, high,
                     [&](const auto& it) {
                       if (it.kind != FeatureKind::state) return "is among the states, but is none";
                       return may_have_states ? "" : "is a state, which needs an ML Program";
                     }),
  });
  for (const Interface& interface : stage.model.description.interfaces) {
    if (interface.outputs.empty()) matches.push_back({high, "it has no output"});
    if (interface.inputs.empty() && !may_have_states) matches.push_back({high, "it has no input"});
  }
  return matches;
}

bool needs_no_input(const Interface& interface) {
  return !interface.inputs.empty() &&
         std::ranges::all_of(interface.inputs, &FeatureDescription::optional);
}

Matches optional_feature(const Stage& stage) {
  Matches matches = match_features(stage, &Interface::outputs, high, [](const auto& output) {
    return output.optional ? "is an optional output" : "";
  });
  if (is_network(stage)) {
    if (std::ranges::any_of(stage.model.description.interfaces, needs_no_input)) {
      matches.push_back({high, "every input is optional"});
    }
  } else if (stage.pipeline() == nullptr) {
    matches = joined({matches, match_features(stage, &Interface::inputs, high, [](const auto& it) {
                        return it.default_value ? "has a default value, which needs a network" : "";
                      })});
  }
  return matches;
}

void require_features(const Stage& stage, ir::Model& copy) {
  for (Interface& interface : copy.description.interfaces) {
    for (FeatureDescription& output : interface.outputs) output.optional = false;
  }
  require_for_rewrite(optional_feature({copy, stage.target}).empty(),
                      "which input to require is the author's choice");
}

std::string flexibility_fault(const FeatureDescription& feature) {
  for (const SizeRange& range : feature.size_ranges) {
    if (range.max == SizeRange::kUnbounded || range.min <= range.max) continue;
    return fmt::format("has a size from {} to {}", range.min, range.max);
  }
  const auto is_empty = [](const Shape& shape) { return shape.rank() == 0; };
  return std::ranges::any_of(feature.enumerated_shapes, is_empty) ? "enumerates an empty shape"
                                                                  : "";
}

Matches flexible_sizes(const Stage& stage) {
  return match_every_feature(stage, high, &flexibility_fault);
}

Matches mixed_flexibility(const Stage& stage) {
  Matches matches;
  if (!is_network(stage)) return matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    const auto listed = std::ranges::find_if(
        interface.inputs, [](const auto& input) { return input.enumerated_shapes.size() > 1; });
    const auto ranged = std::ranges::find_if(interface.inputs, has_shape_range);
    if (listed == interface.inputs.end() || ranged == interface.inputs.end()) continue;
    matches.push_back({medium, fmt::format("'{}' has enumerated shapes, and '{}' a range of them",
                                           listed->name, ranged->name)});
  }
  return matches;
}

bool names_functions(const Description& description) {
  return description.interfaces.size() > 1 || !description.interfaces[0].function.empty();
}

Matches function_list(const Stage& stage) {
  const Description& description = stage.model.description;
  if (!names_functions(description) && description.default_function.empty()) return {};
  // This one stands for an ExecuTorch method, whose name is not written.
  if (stage.pipeline() != nullptr && stage.model.encoded_description.empty()) return {};
  if (!is_program(stage)) return {{high, "it names functions, which only an ML Program has"}};
  Matches matches;
  if (stage.model.specification_version < kVersionForFunctions) {
    matches.push_back({high, fmt::format("it names functions, which needs specification version {}",
                                         kVersionForFunctions)});
  }
  std::set<std::string> names;
  for (const Interface& interface : description.interfaces) {
    if (names.insert(interface.function).second) continue;
    matches.push_back({high, fmt::format("two functions are named '{}'", interface.function)});
  }
  if (description.default_function.empty()) {
    matches.push_back({high, "it has no default function"});
  } else if (!names.contains(description.default_function)) {
    matches.push_back({high, fmt::format("its default function '{}' is not among its functions",
                                         description.default_function)});
  }
  return matches;
}

void default_to_only_function(const Stage& stage, ir::Model& copy) {
  require_for_rewrite(is_program(stage) && copy.description.interfaces.size() == 1,
                      "it does not have just one function");
  copy.description.default_function = copy.description.interfaces[0].function;
  if (!names_functions(copy.description)) return;
  copy.specification_version = std::max(copy.specification_version, kVersionForFunctions);
  require_for_rewrite(copy.specification_version <= stage.target,
                      "the target does not load the version needed");
}

void require_output(const Interface& interface, const std::string& name, std::string_view role,
                    std::initializer_list<FeatureKind> kinds, Matches& matches) {
  const auto found = std::ranges::find(interface.outputs, name, &FeatureDescription::name);
  if (found == interface.outputs.end()) {
    matches.push_back({high, fmt::format("its {}, '{}', is not an output", role, name)});
  } else if (std::ranges::count(kinds, found->kind) == 0) {
    matches.push_back({high, fmt::format("'{}' has a type that its {} cannot have", name, role)});
  }
}

Matches predicted_feature(const Stage& stage) {
  using enum FeatureKind;
  const ir::Pipeline* pipeline = stage.pipeline();
  const auto is = [&](ir::Pipeline::Kind kind, std::string_view word) {
    return pipeline != nullptr ? pipeline->kind == kind : stage.model.lowered_from.ends_with(word);
  };
  Matches matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    if (is(ir::Pipeline::Kind::regressor, "regressor")) {
      require_output(interface, interface.label_output, "prediction", {real, array}, matches);
    } else if (is(ir::Pipeline::Kind::classifier, "classifier") ||
               (is_program(stage) && !interface.label_output.empty())) {
      require_output(interface, interface.label_output, "label", {int64, string}, matches);
      if (interface.scores_output.empty()) continue;
      require_output(interface, interface.scores_output, "scores", {dictionary, array}, matches);
    }
  }
  return matches;
}

Matches updatable(const Stage& stage) {
  const ir::Training& training = stage.model.training;
  Matches matches;
  const auto require = [&](bool condition, const char* cause) {
    if (!condition) matches.push_back({high, cause});
  };
  if (const ir::Pipeline* pipeline = stage.pipeline()) {
    for (const ir::Model& inner : pipeline->stages) {
      if (&inner != &pipeline->stages.back()) {
        require(!inner.training.is_updatable, "a stage before the last is updatable");
      } else if (inner.training.is_updatable != training.is_updatable) {
        require(false, "only one of the pipeline and its last stage is updatable");
      }
    }
  } else if (training.is_updatable && !stage.model.lowered_from.empty()) {
    require(training.inputs >= 2, "it is updatable, but lacks a training input or a target");
    require(training.losses == 1, "it is updatable, but does not have just one loss");
    require(training.has_optimizer, "it is updatable, but has no optimizer");
    require(training.has_epochs, "it is updatable, but has no number of epochs");
    require(training.updatable_layers > 0, "it is updatable, but none of its layers is");
  } else if (ir::as_sealed(stage.model) == nullptr) {
    require(!training.is_updatable, "it is marked updatable, which its kind of model cannot be");
  }
  return matches;
}

void clear_updatable(const Stage& stage, ir::Model& copy) {
  copy.training.is_updatable = false;
  require_for_rewrite(updatable({copy, stage.target}).empty(), "one of its stages is updatable");
}

constexpr Rule kDescriptionRules[] = {
    stage_rule("feature-lists", "give it named inputs and outputs, and list states as states",
               feature_lists),
    stage_rule("optional-feature", "make every output and at least one input required",
               optional_feature, require_features),
    stage_rule("flexible-sizes", "allow at least one shape", flexible_sizes),
    stage_rule("mixed-flexibility", "give every flexible input a range, or enumerate them all",
               mixed_flexibility),
    stage_rule("function-list", "name one of an iOS18 program's functions as the default",
               function_list, default_to_only_function),
    stage_rule("predicted-feature", "name outputs of the right types as the predicted features",
               predicted_feature),
    stage_rule("updatable", "clear the mark, or make the last NeuralNetwork fit for training",
               updatable, clear_updatable),
};

}  // namespace

std::span<const Rule> description_rules() { return kDescriptionRules; }

}  // namespace russet::rules
