#include "ir/stages.h"

#include <algorithm>
#include <set>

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
      const size_t number = pipeline->dropped_stages + i + 1;
      walk_stages(pipeline->stages[i], within(label, fmt::format("stage {}", number)), visit);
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

void drop_stages_before(Model& model, int first) {
  auto* pipeline = std::get_if<Pipeline>(&model.body);
  require_argument(pipeline != nullptr, "only a pipeline has stages to start from");
  std::vector<Model>& stages = pipeline->stages;
  require_argument(first >= 1 && first <= std::ssize(stages),
                   "there is no stage {}; the pipeline has {}", first, stages.size());
  stages.erase(stages.begin(), stages.begin() + first - 1);
  pipeline->names.clear();
  pipeline->dropped_stages = first - 1;

  Interface& whole = model.description.interfaces[0];
  whole.inputs.clear();
  std::set<std::string> known;
  std::set<std::string> made;
  for (const Model& stage : stages) {
    const Interface& interface = stage.description.interface_of({});
    for (const FeatureDescription& input : interface.inputs) {
      if (known.insert(input.name).second) whole.inputs.push_back(input);
    }
    for (const FeatureDescription& output : interface.outputs) {
      known.insert(output.name);
      made.insert(output.name);
    }
  }
  std::erase_if(whole.outputs, [&](const auto& output) { return !made.contains(output.name); });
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
  if (const SealedModel* sealed = as_sealed(model)) refuse({{sealed->kind}}, action);
  fail(ErrorCode::unsupported, "the model holds no ML Program to {}", action);
}

}  // namespace russet::ir
