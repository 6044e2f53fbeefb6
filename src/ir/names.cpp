#include "ir/names.h"

#include <algorithm>
#include <set>

#include "ir/stages.h"

namespace russet::ir {
namespace {

constexpr std::string_view kReservedWords[] = {
    "any",   "bool",  "program", "func",  "tensor", "list",   "dict",  "tuple",
    "true",  "false", "string",  "bf16",  "fp16",   "fp32",   "fp64",  "int8",
    "int16", "int32", "int64",   "uint8", "uint16", "uint32", "uint64"};

bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_name(char c) { return starts_name(c) || (c >= '0' && c <= '9'); }

bool is_reserved(std::string_view name, Opset opset) {
  return std::ranges::count(kReservedWords, name) > 0 || (name == "state" && opset >= Opset::ios18);
}

std::set<std::string> inputs_and_outputs(const Description& description) {
  std::set<std::string> names;
  for (const Interface& interface : description.interfaces) {
    for (const FeatureDescription& input : interface.inputs) names.insert(input.name);
    for (const FeatureDescription& output : interface.outputs) names.insert(output.name);
  }
  return names;
}

}  // namespace

bool is_identifier(std::string_view name, Opset opset) {
  // MIL.proto allows '@', which coremltools replaces all the same.
  const auto is_allowed = [](char c) { return continues_name(c) || c == '@'; };
  return !name.empty() && starts_name(name[0]) && std::ranges::all_of(name, is_allowed) &&
         !is_reserved(name, opset);
}

std::string to_identifier(std::string_view name) {
  std::string result(name.empty() || !starts_name(name[0]) ? "var_" : "");
  for (const char c : name) result += continues_name(c) ? c : '_';
  return is_reserved(result, Opset::ios18) ? result + "_workaround" : result;
}

void rename_features(Model& model, const NewNames& names) {
  const auto rename = [&](std::string& name) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  };
  edit_each_stage(model, [&](const std::string&, Model& stage) {
    for (Interface& interface : stage.description.interfaces) {
      for (auto* features : {&interface.inputs, &interface.outputs, &interface.states}) {
        for (FeatureDescription& feature : *features) rename(feature.name);
      }
      rename(interface.label_output);
      rename(interface.scores_output);
    }
    if (auto* suppression = std::get_if<NonMaximumSuppression>(&stage.body)) {
      for (const auto name : NonMaximumSuppression::kFeatureNames) rename(suppression->*name);
    }
  });
  edit_each_function(model, [&](const std::string&, Function& function) {
    for (Value& value : function.values) rename(value.name);
  });
}

void restore_feature_names(Model& upgraded, const Description& original) {
  const std::set<std::string> present = inputs_and_outputs(upgraded.description);
  NewNames names;
  for (const std::string& name : inputs_and_outputs(original)) {
    if (!present.contains(name) && present.contains(to_identifier(name))) {
      names[to_identifier(name)] = name;
    }
  }
  rename_features(upgraded, names);
}

}  // namespace russet::ir
