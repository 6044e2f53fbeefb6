#include "ir/stages.h"

#include <algorithm>

#include "base/fail.h"

namespace russet::ir {
namespace {

std::string within(const std::string& outer, const std::string& inner) {
  return outer.empty() ? inner : fmt::format("{}, {}", outer, inner);
}

template <typename MaybeConstModel, typename Visit>
void walk_stages(MaybeConstModel& model, const std::string& label, const Visit& visit) {
  visit(label, model);
  if (auto* pipeline = std::get_if<Pipeline>(&model.body)) {
    for (size_t i = 0; i < pipeline->stages.size(); ++i) {
      walk_stages(pipeline->stages[i], within(label, fmt::format("stage {}", i + 1)), visit);
    }
  }
}

template <typename MaybeConstModel, typename Visit>
void walk_functions(MaybeConstModel& model, const Visit& visit) {
  walk_stages(model, "", [&](const std::string& label, MaybeConstModel& stage) {
    auto* program = std::get_if<Program>(&stage.body);
    if (program == nullptr) return;
    for (auto& function : program->functions) {
      visit(program->functions.size() == 1 ? label : within(label, function.name), function);
    }
  });
}

}  // namespace

void for_each_stage(const Model& model, FunctionRef<void(const std::string&, const Model&)> visit) {
  walk_stages(model, "", visit);
}

void edit_each_stage(Model& model, FunctionRef<void(const std::string&, Model&)> edit) {
  walk_stages(model, "", edit);
}

void for_each_function(const Model& model,
                       FunctionRef<void(const std::string&, const Function&)> visit) {
  walk_functions(model, visit);
}

void edit_each_function(Model& model, FunctionRef<void(const std::string&, Function&)> edit) {
  walk_functions(model, edit);
}

Interface with_states_of_stages(const Model& model, Interface interface) {
  for_each_stage(model, [&](const std::string& label, const Model& stage) {
    if (label.empty()) return;
    for (const FeatureDescription& state : stage.description.interface_of({}).states) {
      const auto is_same = [&](const FeatureDescription& each) { return each.name == state.name; };
      if (std::none_of(interface.states.begin(), interface.states.end(), is_same))
        interface.states.push_back(state);
    }
  });
  return interface;
}

int version_for_contents(const Model& model) {
  int version = 0;
  for_each_stage(model, [&](const std::string&, const Model& stage) {
    version = std::max(version, stage.specification_version);
  });
  for_each_function(model, [&](const std::string&, const Function& function) {
    version = std::max(version, static_cast<int>(function.opset));
  });
  return version;
}

void require_program(const Model& model, std::string_view action) {
  bool has_function = false;
  for_each_function(model, [&](const std::string&, const Function&) { has_function = true; });
  if (has_function) return;
  for_each_stage(model, [&](const std::string&, const Model& stage) {
    if (const auto* foreign = std::get_if<ForeignModel>(&stage.body)) refuse(*foreign, action);
  });
  fail(ErrorCode::unsupported, "the model holds no ML Program to {}", action);
}

}  // namespace russet::ir
