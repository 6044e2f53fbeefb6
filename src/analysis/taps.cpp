#include "analysis/taps.h"

#include <algorithm>

#include "base/fail.h"
#include "base/suggest.h"
#include "ir/stages.h"

namespace russet::analysis {
namespace {

std::optional<ir::ValueId> value_called(const ir::Function& function, const std::string& name,
                                        std::vector<std::string_view>& all) {
  std::optional<ir::ValueId> by_value;
  std::optional<ir::ValueId> by_op;
  const auto consider = [&](ir::ValueId value) {
    if (function[value].type.kind != ir::TypeKind::tensor ||
        function[value].type.dtype == DType::string)
      return false;
    if (!function[value].constant) all.emplace_back(function[value].name);
    if (function[value].name == name) by_value = value;
    return true;
  };
  std::ranges::for_each(function.body.inputs, consider);
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    for (const ir::ValueId value : op.outputs) {
      if (consider(value) && op.name == name && !by_op) by_op = value;
    }
  });
  return by_value ? by_value : by_op;
}

}  // namespace

Taps::Taps(const ir::Model& model, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::vector<std::string_view> all;
    bool is_found = false;
    ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
      const std::optional<ir::ValueId> value = value_called(function, name, all);
      if (!value) return;
      is_found = true;
      if (const std::optional<ir::Constant>& constant = function[*value].constant) {
        const Tensor stored = constant->tensor();
        constants_[name] = stored.as(is_float(stored.dtype()) ? DType::fp32 : DType::int32);
      } else {
        names_.emplace(std::pair(&function, *value), name);
      }
    });
    require_argument(is_found, "there is no tensor '{}' to tap; {}", name, suggest(name, all));
  }
}

runtime::Watch Taps::watch() const {
  if (names_.empty()) return {};
  return [this](const ir::Function& function) {
    std::vector<ir::ValueId> values;
    for (const auto& [place, name] : names_) {
      if (place.first == &function) values.push_back(place.second);
    }
    return values;
  };
}

void Taps::Recording::observe(const ir::Function& function, ir::ValueId value,
                              const TensorView& tensor) {
  for (auto [each, end] = taps_.names_.equal_range({&function, value}); each != end; ++each) {
    values_[each->second] = Tensor::copy_of(tensor);
  }
}

void Taps::Recording::add_to(Features& outputs) {
  for (const auto& [place, name] : taps_.names_) values_.try_emplace(name, Tensor());
  outputs.merge(values_);
}

}  // namespace russet::analysis
