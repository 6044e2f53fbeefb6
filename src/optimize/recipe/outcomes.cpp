#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

const std::string& name_of(const ir::Function& function, const ir::Operation& op) {
  return op.name.empty() && !op.outputs.empty() ? function[op.outputs[0]].name : op.name;
}

void Recorder::add(const ir::Operation& op, Step step, Outcome::Status status,
                   std::string_view detail) const {
  outcomes_.push_back({label_, op.outputs.empty() ? 0 : op.outputs[0], name_of(function_, op),
                       op.type, step, status, std::string(detail)});
}

}  // namespace russet::optimize
