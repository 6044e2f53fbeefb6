#include "ir/model.h"

#include <algorithm>

#include "base/fail.h"

namespace russet {

const Interface& Description::interface_of(const std::string& function) const {
  const std::string& wanted = function.empty() ? default_function : function;
  std::string names;
  for (const Interface& interface : interfaces) {
    const std::string name = interface.function.empty() ? "main" : interface.function;
    if (wanted.empty() || name == wanted) return interface;
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", name);
  }
  fail(ErrorCode::bad_argument, "there is no function '{}'; the model has {}", wanted, names);
}

const ir::Function& ir::function_of(const Program& program, const Interface& interface) {
  const std::string name = interface.function.empty() ? "main" : interface.function;
  for (const Function& function : program.functions) {
    if (function.name == name) return function;
  }
  fail(ErrorCode::bad_model, "the program lacks the function '{}' that the model describes", name);
}

bool ir::has_several_ranks(const FeatureDescription& input) {
  const std::vector<Shape>& shapes = input.enumerated_shapes;
  return std::ranges::any_of(shapes,
                             [&](const Shape& shape) { return shape.rank() != shapes[0].rank(); });
}

const ir::SealedModel* ir::as_sealed(const Model& model) {
  if (const auto* classic = std::get_if<ClassicModel>(&model.body)) return classic;
  if (const auto* linked = std::get_if<LinkedModel>(&model.body)) return linked;
  return std::get_if<ForeignModel>(&model.body);
}

void ir::refuse(const ForeignModel& model, std::string_view action) {
  if (!model.obstacle.empty()) {
    fail(model.is_malformed ? ErrorCode::bad_model : ErrorCode::unsupported,
         "Russet cannot {} this {}: {}", action, model.kind, model.obstacle);
  }
  fail(ErrorCode::unsupported, "Russet cannot {} this kind of model: {}", action, model.kind);
}

}  // namespace russet
