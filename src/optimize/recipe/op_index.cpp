#include "optimize/recipe/op_index.h"

#include "base/fail.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "ir/stages.h"
#include "ir/use_def.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {

std::string prefix_of_part(std::span<const ir::Model> parts, size_t index) {
  const std::string file = russet::name_of(parts[index].path);
  return parts.size() > 1 ? file.substr(0, file.rfind('.')) + "/" : "";
}

OpIndex::OpIndex(std::span<const ir::Model> parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    ir::for_each_function(parts[i], [&](const std::string&, const ir::Function& function) {
      add(function, "");
      if (parts.size() > 1) add(function, prefix_of_part(parts, i));
    });
  }
}

void OpIndex::add(const ir::Function& function, const std::string& prefix) {
  const ir::UseDef uses(function);
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    const bool is_stored = op.is_const() || op.is_constexpr();
    if (!is_stored) types_.insert(op.type);
    if (op.outputs.empty()) return;

    const ir::Operation* const itself[] = {&op};
    std::span<const ir::Operation* const> meant = uses.consumers(op.outputs[0]);
    if (!is_stored || meant.empty()) meant = itself;
    for (const std::string& name : {op.name, function[op.outputs[0]].name}) {
      if (name.empty()) continue;
      Named& named = names_.try_emplace(prefix + name, Named{meant[0]->type}).first->second;
      for (const ir::Operation* each : meant) named.ops.insert(name_of(function, *each));
    }
  });
}

const OpIndex::Named* OpIndex::find_name(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &found->second;
}

std::string OpIndex::unknown_type(const std::string& type) const {
  return fmt::format("no op of the model has the type '{}'; {}", type,
                     suggest(type, {types_.begin(), types_.end()}));
}

std::string OpIndex::unknown_name(const std::string& name) const {
  std::vector<std::string_view> known;
  known.reserve(names_.size());
  for (const auto& entry : names_) known.push_back(entry.first);
  return fmt::format("no op of the model has the name '{}'; {}", name, suggest(name, known));
}

}  // namespace russet::optimize
