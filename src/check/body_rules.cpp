// Programs and suppression stages that do not fit their descriptions, or that MIL cannot parse.

#include <algorithm>
#include <map>
#include <set>

#include "check/rule.h"
#include "ir/editing.h"
#include "ir/names.h"

namespace russet::rules {
namespace {

using enum Confidence;

Matches value_name(const Stage& stage) {
  Matches matches;
  for (const ir::Function& function : stage.functions()) {
    const auto check = [&](ir::ValueId id) {
      const std::string& name = function[id].name;
      if (ir::is_identifier(name, function.opset)) return;
      matches.push_back({high, fmt::format("'{}' is a reserved word or no identifier", name)});
    };
    std::ranges::for_each(function.body.inputs, check);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      std::ranges::for_each(op.outputs, check);
      for (const ir::Block& block : op.blocks) std::ranges::for_each(block.inputs, check);
    });
  }
  return matches;
}

/// Empty if the type is one that the feature can stand for.
std::string type_mismatch(const FeatureDescription& feature, const ir::Type& type, bool is_input) {
  if ((feature.kind == FeatureKind::state) != (type.kind == ir::TypeKind::state)) {
    return "is a state in only one of them";
  }
  if (feature.kind != FeatureKind::array && feature.kind != FeatureKind::state) return {};
  if (feature.dtype != type.dtype) return fmt::format("is {} and {}", feature.dtype, type.dtype);
  // Core ML takes an output's shape from the program.
  if (!is_input || !type.ranked || type.shape.rank() == 0 || feature.shape.rank() == 0) return {};
  const bool fits = std::ranges::equal(feature.shape, type.shape, [](int64_t size, int64_t wanted) {
    return size == wanted || wanted == Shape::kUnknown;
  });
  return fits ? "" : fmt::format("has the shapes {} and {}", feature.shape, type.shape);
}

void match_described(const std::vector<FeatureDescription>& features, const ir::Function& function,
                     bool are_inputs, Matches& matches) {
  const std::string_view role = are_inputs ? "input" : "output";
  const auto report = [&](const std::string& name, std::string_view fault) {
    matches.push_back({high, fmt::format("between the description and the function '{}', the {} "
                                         "'{}' {}",
                                         function.name, role, name, fault)});
  };
  std::map<std::string, const ir::Type*> undescribed;
  for (const ir::ValueId id : are_inputs ? function.body.inputs : function.body.outputs) {
    undescribed[function[id].name] = &function[id].type;
  }
  for (const FeatureDescription& feature : features) {
    const auto value = undescribed.extract(feature.name);
    const std::string fault =
        value ? type_mismatch(feature, *value.mapped(), are_inputs) : "is only in the first";
    if (!fault.empty()) report(feature.name, fault);
  }
  for (const auto& [name, type] : undescribed) report(name, "is only in the second");
}

Matches description_mismatch(const Stage& stage) {
  Matches matches;
  if (stage.functions().empty()) return matches;
  for (const Interface& interface : stage.model.description.interfaces) {
    const ir::Function& function =
        ir::function_of(std::get<ir::Program>(stage.model.body), interface);
    std::vector<FeatureDescription> inputs = interface.inputs;
    inputs.insert(inputs.end(), interface.states.begin(), interface.states.end());
    match_described(inputs, function, true, matches);
    match_described(interface.outputs, function, false, matches);
  }
  return matches;
}

Matches unused_input(const Stage& stage) {
  Matches matches;
  for (const ir::Function& function : stage.functions()) {
    for (const ir::ValueId id : ir::unread_inputs(function)) {
      matches.push_back({medium, fmt::format("no op reads the input '{}'", function[id].name)});
    }
  }
  return matches;
}

void add_identities(const Stage& /*stage*/, ir::Model& copy) {
  std::ranges::for_each(std::get<ir::Program>(copy.body).functions, ir::read_every_input);
}

Matches pipeline_stages(const Stage& stage) {
  const ir::Pipeline* pipeline = stage.pipeline();
  if (pipeline == nullptr) return {};
  if (pipeline->stages.empty()) return {{high, "the pipeline has no stage"}};
  const std::set<std::string> names(pipeline->names.begin(), pipeline->names.end());
  if (names.size() == pipeline->names.size()) return {};
  return {{high, "two of the pipeline's stages have one name"}};
}

using Suppression = ir::NonMaximumSuppression;

/// The type that all of a suppression stage's arrays must have.
DType array_type(const Interface& interface) {
  const auto first =
      std::ranges::find(interface.inputs, FeatureKind::array, &FeatureDescription::kind);
  return first == interface.inputs.end() ? DType::fp64 : first->dtype;
}

Matches suppression(const Stage& stage) {
  const auto* body = std::get_if<Suppression>(&stage.model.body);
  if (body == nullptr) return {};
  const Interface& interface = stage.model.description.interfaces[0];
  const DType dtype = array_type(interface);
  const auto array_fault = [&](const FeatureDescription& feature) -> std::string {
    if (feature.kind != FeatureKind::array) return "is not an array";
    if (feature.dtype != dtype) return fmt::format("is {}, and another {}", feature.dtype, dtype);
    const bool takes_fp32 = stage.model.specification_version >= Suppression::kVersionForFp32;
    if (dtype == DType::fp64 || (dtype == DType::fp32 && takes_fp32)) return {};
    return fmt::format("is {}, and suppression takes doubles, or from version {} fp32", dtype,
                       Suppression::kVersionForFp32);
  };
  const auto input_fault = [&](const FeatureDescription& input) -> std::string {
    if (input.name == body->confidence_input || input.name == body->coordinates_input) {
      return array_fault(input);
    }
    if (input.name != body->iou_threshold_input && input.name != body->confidence_threshold_input) {
      return "is an input that the suppression does not use";
    }
    return input.kind == FeatureKind::real ? "" : "is a threshold, but not a double";
  };
  const auto output_fault = [&](const FeatureDescription& output) -> std::string {
    const bool is_made =
        output.name == body->confidence_output || output.name == body->coordinates_output;
    return is_made ? array_fault(output) : "is an output that the suppression does not give";
  };
  Matches matches = joined({match_features(stage, &Interface::inputs, high, input_fault),
                            match_features(stage, &Interface::outputs, high, output_fault)});
  if (!(body->iou_threshold >= 0 && body->iou_threshold <= 1)) {
    matches.push_back({high, fmt::format("its IoU threshold is {}", body->iou_threshold)});
  }
  if (!(body->confidence_threshold >= 0)) {
    matches.push_back({high, "its confidence threshold is negative"});
  }
  return matches;
}

constexpr Rule kBodyRules[] = {
    stage_rule("value-name", "rename it with letters, digits and underscores", value_name),
    stage_rule("description-mismatch", "describe the features as the program declares them",
               description_mismatch),
    stage_rule("unused-input", "have an identity read it, as coremltools does", unused_input,
               add_identities),
    stage_rule("pipeline-stages", "give it stages, each with a name of its own", pipeline_stages),
    stage_rule("suppression", "describe the stage's own features, with arrays of one type",
               suppression),
};

}  // namespace

std::span<const Rule> body_rules() { return kBodyRules; }

}  // namespace russet::rules
