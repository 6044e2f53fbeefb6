#include "check/blind_spots.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "ir/stages.h"
#include "runtime/validate.h"

namespace russet::rules {

std::vector<std::string> blind_spots(const ir::Model& model, const backend::Backend& backend) {
  std::vector<std::string> reasons;
  const auto add = [&](const std::string& label, const std::string& reason) {
    reasons.push_back(label.empty() ? reason : fmt::format("{}: {}", label, reason));
  };
  ir::for_each_stage(model, [&](const std::string& label, const ir::Model& stage) {
    if (const auto* linked = std::get_if<ir::LinkedModel>(&stage.body)) {
      add(label,
          fmt::format("it links to {}, which needs a check of its own", linked->target->path));
    }
    const auto* foreign = std::get_if<ir::ForeignModel>(&stage.body);
    if (foreign == nullptr) return;
    add(label,
        foreign->obstacle.empty()
            ? fmt::format("Russet cannot run this kind of model: {}", foreign->kind)
            : fmt::format("Russet cannot run this {}: {}", foreign->kind, foreign->obstacle));
  });
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    const std::vector<std::string> unknown = runtime::unsupported_ops(function, backend);
    if (!unknown.empty()) {
      return add(label, fmt::format("Russet cannot run {}", fmt::join(unknown, ", ")));
    }
    try {
      runtime::validate(function);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_model && error.code() != ErrorCode::unsupported) throw;
      add(label, fmt::format("Russet cannot run it: {}", error.what()));
    }
  });
  return reasons;
}

}  // namespace russet::rules
