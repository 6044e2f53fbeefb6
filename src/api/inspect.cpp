#include "russet/inspect.h"

#include <algorithm>

#include "analysis/census.h"
#include "api/backends.h"
#include "base/fail.h"
#include "base/paths.h"
#include "formats/mil_text/mil_text.h"
#include "formats/model_file.h"
#include "ir/stages.h"
#include "language/model.h"
#include "russet/internal/text.h"

namespace russet {
namespace {

std::string kind_of(const ir::Model& model) {
  if (!model.lowered_from.empty()) return model.lowered_from;
  if (std::holds_alternative<ir::Program>(model.body)) return "ML Program";
  if (std::holds_alternative<ir::Pipeline>(model.body)) return "pipeline";
  if (const ir::SealedModel* sealed = ir::as_sealed(model)) return sealed->kind;
  return "non-maximum suppression";
}

Inspection outline_of(const ir::Model& model) {
  Inspection inspection{.kind = kind_of(model),
                        .specification_version = model.specification_version,
                        .minimum_os = std::string(ir::minimum_os(model.specification_version)),
                        .description = model.description};
  if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    for (const ir::Model& stage : pipeline->stages) inspection.stages.push_back(kind_of(stage));
    for (Interface& interface : inspection.description.interfaces)
      interface = ir::with_states_of_stages(model, interface);
  }
  return inspection;
}

/// Shows each partition of an ExecuTorch program as a function.
Inspection outline_of_partitions(const formats::Contents& contents) {
  Inspection inspection{.kind = "ExecuTorch program"};
  inspection.description.default_function = contents.default_method;
  for (const auto& [name, model] : contents.parts) {
    inspection.description.interfaces.push_back(model.description.interfaces[0]);
    inspection.description.interfaces.back().function = name;
    inspection.specification_version =
        std::max(inspection.specification_version, model.specification_version);
  }
  inspection.description.metadata = contents.parts[0].model.description.metadata;
  inspection.minimum_os = ir::minimum_os(inspection.specification_version);
  return inspection;
}

/// Shows the functions of each part of a language model.
Inspection inspect_parts(const language::Parts& parts) {
  Inspection inspection{.kind =
                            "language model in " + format_count(std::ssize(parts.models), "part")};
  std::vector<const ir::Model*> models;
  for (const ir::Model& part : parts.models) {
    models.push_back(&part);
    const std::string& name = inspection.stages.emplace_back(name_of(part.path));
    for (Interface interface : part.description.interfaces) {
      interface.function = interface.function.empty() ? name : qualified(name, interface.function);
      inspection.description.interfaces.push_back(std::move(interface));
    }
    inspection.specification_version =
        std::max(inspection.specification_version, part.specification_version);
  }
  inspection.description.metadata = parts.models[0].description.metadata;
  inspection.minimum_os = ir::minimum_os(inspection.specification_version);
  analysis::take_census(models, *api::open_backend({}).backend, inspection);
  return inspection;
}

/// `label` says which partition or stage the model is, if any.
void append_mil(const ir::Model& model, const std::string& label,
                const formats::BlobOrigins& origins, std::string& text) {
  if (const auto* program = std::get_if<ir::Program>(&model.body)) {
    if (!label.empty()) text += fmt::format("// {}\n", printable(label));
    text += formats::print_program(*program, origins);
  } else if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
    for (size_t i = 0; i < pipeline->stages.size(); ++i) {
      const std::string stage = qualified(label, fmt::format("stage {}", i + 1));
      append_mil(pipeline->stages[i], stage, origins, text);
    }
  } else if (label.empty()) {
    fail(ErrorCode::unsupported, "this kind of model has no MIL program: {}", kind_of(model));
  } else {
    text += fmt::format("// {}\n", printable(qualified(label, kind_of(model))));
  }
}

}  // namespace

Inspection inspect(const std::string& path) {
  if (language::names_parts(path)) return inspect_parts(language::Parts(path));
  const formats::Contents contents = formats::read_contents(path);
  Inspection inspection = contents.is_executorch() ? outline_of_partitions(contents)
                                                   : outline_of(contents.parts[0].model);
  std::vector<const ir::Model*> models;
  for (const formats::Contents::Part& part : contents.parts) models.push_back(&part.model);
  analysis::take_census(models, *api::open_backend({}).backend, inspection);
  for (const std::string& name : contents.not_delegated) inspection.unsupported.push_back(name);
  return inspection;
}

std::string inspect_mil(const std::string& path) {
  std::string text;
  if (language::names_parts(path)) {
    for (const std::string& part : language::read_layout(path).parts) {
      const formats::Contents contents = formats::read_contents(part);
      append_mil(contents.parts[0].model, name_of(part), contents.origins, text);
    }
    return text;
  }
  const formats::Contents contents = formats::read_contents(path);
  at_place({.file = path}, [&] {
    for (const auto& part : contents.parts)
      append_mil(part.model, part.name, contents.origins, text);
  });
  return text;
}

}  // namespace russet
