#include "formats/neural_network/upgrade.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "formats/protobuf.h"
#include "formats/schema.h"
#include "ir/names.h"
#include "ir/stages.h"

namespace russet::formats {
namespace {

bool is_lowered(const ir::Model& stage) { return !stage.lowered_from.empty(); }

ir::Function& function_in(ir::Model& lowered) {
  return std::get<ir::Program>(lowered.body).functions[0];
}

std::vector<FeatureDescription> features_of(const ir::Model& stage) {
  const Interface& interface = stage.description.interfaces[0];
  std::vector<FeatureDescription> features = interface.inputs;
  features.insert(features.end(), interface.outputs.begin(), interface.outputs.end());
  return features;
}

bool holds_doubles(const FeatureDescription& feature) {
  return feature.kind == FeatureKind::array && feature.dtype == DType::fp64;
}

/// For the features of lowered stages that MIL has no name for.
ir::NewNames new_feature_names(const ir::Model& model) {
  ir::NewNames names;
  std::set<std::string> taken;
  std::set<std::string> fixed;
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    for (const FeatureDescription& feature : features_of(stage)) {
      taken.insert(feature.name);
      if (ir::as_sealed(stage) != nullptr) fixed.insert(feature.name);
      const std::string identifier = ir::to_identifier(feature.name);
      if (is_lowered(stage) && identifier != feature.name) names[feature.name] = identifier;
    }
  });
  for (const auto& [name, identifier] : names) {
    const bool is_free = taken.insert(identifier).second;
    if (is_free && !fixed.contains(name)) continue;
    fail(ErrorCode::unsupported,
         "an ML Program cannot have a feature named '{}', and {}; rename it with coremltools' "
         "rename_feature",
         name, is_free ? "a stage that Russet cannot edit uses it" : identifier + " is taken");
  }
  return names;
}

/// Makes the name of each inner value an identifier that no feature is about to take.
void rename_inner_values(ir::Function& function, const ir::NewNames& features) {
  std::set<std::string> taken;
  for (const auto& [name, identifier] : features) taken.insert(identifier);
  const std::set<std::string> claimed = taken;
  for (const ir::Value& value : function.values) taken.insert(value.name);
  for (ir::Value& value : function.values) {
    if (value.name.empty() || features.contains(value.name)) continue;
    const std::string stem = ir::to_identifier(value.name);
    if (stem == value.name && !claimed.contains(stem)) continue;
    value.name = stem;
    for (int i = 1; !taken.insert(value.name).second; ++i) {
      value.name = fmt::format("{}_{}", stem, i);
    }
  }
}

/// Sets the shapes of the array outputs to those that the function gives.
void declare_output_shapes(Interface& interface, const ir::Function& function) {
  for (FeatureDescription& output : interface.outputs) {
    for (const ir::ValueId id : function.body.outputs) {
      if (output.kind != FeatureKind::array || function[id].name != output.name) continue;
      const Shape& shape = function[id].type.shape;
      output.shape = shape.is_fixed() ? shape : Shape();
      output.enumerated_shapes.clear();
      output.size_ranges.clear();
    }
  }
}

void describe_lowered(ir::Model& stage) {
  Interface& interface = stage.description.interfaces[0];
  for (FeatureDescription& input : interface.inputs) {
    if (input.optional && !input.default_value) input.default_value = 0;
    if (ir::has_several_ranks(input)) {
      fail(ErrorCode::unsupported, "an ML Program cannot take '{}' in several ranks", input.name);
    }
  }
  // An ML Program that names a predicted feature is taken for a classifier.
  const bool predicts_label = std::ranges::any_of(interface.outputs, [&](const auto& output) {
    return output.name == interface.label_output && output.kind != FeatureKind::array;
  });
  if (!predicts_label) interface.label_output = interface.scores_output = {};
}

/// An ML Program gives no Double. Only a whole model's can become an array, since no stage reads
/// it.
void make_doubles_arrays(ir::Model& stage, bool is_whole) {
  for (FeatureDescription& output : stage.description.interfaces[0].outputs) {
    if (output.kind != FeatureKind::real) continue;
    if (!is_whole)
      fail(ErrorCode::unsupported, "an ML Program cannot give '{}' as a double", output.name);
    output.kind = FeatureKind::array;
    output.shape = {1};
  }
}

/// A pipeline is updatable through its last stage.
bool trains_lowered(const ir::Model& stage) {
  const auto* pipeline = std::get_if<ir::Pipeline>(&stage.body);
  if (pipeline == nullptr || pipeline->stages.empty()) return is_lowered(stage);
  return trains_lowered(pipeline->stages.back());
}

void drop_training(ir::Model& stage) {
  stage.training = {};
  Message description(stage.encoded_description);
  description.repeated(field::model_description::kTrainingInput);
  stage.encoded_description = description.rest();
}

/// The features that become fp32: all but those that only sealed stages read and write.
std::set<std::string> features_to_narrow(const ir::Model& model) {
  std::set<std::string> names;
  ir::for_each_stage(model, [&](const std::string&, const ir::Model& stage) {
    if (ir::as_sealed(stage) != nullptr || std::holds_alternative<ir::Pipeline>(stage.body)) return;
    for (const FeatureDescription& feature : features_of(stage)) names.insert(feature.name);
  });
  return names;
}

void narrow_doubles(ir::Model& stage, const std::set<std::string>& names) {
  Interface& interface = stage.description.interfaces[0];
  for (auto* features : {&interface.inputs, &interface.outputs}) {
    for (FeatureDescription& feature : *features) {
      if (holds_doubles(feature) && names.contains(feature.name)) feature.dtype = DType::fp32;
    }
  }
  if (std::holds_alternative<ir::NonMaximumSuppression>(stage.body)) {
    stage.specification_version =
        std::max(stage.specification_version, ir::NonMaximumSuppression::kVersionForFp32);
  }
}

}  // namespace

bool holds_lowered(const ir::Model& model) {
  bool found = false;
  ir::for_each_stage(model,
                     [&](const std::string&, const ir::Model& it) { found |= is_lowered(it); });
  return found;
}

ir::Model described_as_programs(ir::Model model) {
  if (!holds_lowered(model)) return model;
  // A stage keeps the shapes that it declares, since the neighbouring stages and the pipeline must
  // match them.
  if (is_lowered(model)) declare_output_shapes(model.description.interfaces[0], function_in(model));
  const ir::NewNames names = new_feature_names(model);
  const std::set<std::string> narrowed = features_to_narrow(model);
  ir::edit_each_stage(model, [&](const std::string& label, ir::Model& stage) {
    if (is_lowered(stage)) {
      make_doubles_arrays(stage, label.empty());
      describe_lowered(stage);
      rename_inner_values(function_in(stage), names);
    }
    if (trains_lowered(stage)) drop_training(stage);
    // Stages that are joined must agree on their types.
    narrow_doubles(stage, narrowed);
    stage.specification_version = ir::version_for_contents(stage);
    stage.other_ranks.reset();
  });
  ir::rename_features(model, names);
  return model;
}

std::vector<std::string> upgrade_notes(const ir::Model& model) {
  if (!holds_lowered(model)) return {};
  std::vector<std::string> notes;
  if (model.training.is_updatable && trains_lowered(model)) {
    notes.emplace_back("the result cannot be updated on a device, since no ML Program can");
  }
  const ir::NewNames names = new_feature_names(model);
  const std::set<std::string> to_narrow = features_to_narrow(model);
  std::vector<std::string> narrowed;
  for (const FeatureDescription& feature : features_of(model)) {
    if (holds_doubles(feature) && to_narrow.contains(feature.name))
      narrowed.push_back(feature.name);
    if (!names.contains(feature.name)) continue;
    notes.push_back(fmt::format("'{}' is now '{}', since an ML Program's names are identifiers",
                                feature.name, names.at(feature.name)));
  }
  if (!narrowed.empty()) {
    notes.push_back(fmt::format("arrays of doubles are now fp32: {}", fmt::join(narrowed, ", ")));
  }
  return notes;
}

}  // namespace russet::formats
