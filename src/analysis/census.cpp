#include "analysis/census.h"

#include <algorithm>
#include <set>

#include "base/convert.h"
#include "ops/traits.h"
#include "runtime/validate.h"

namespace russet::analysis {
namespace {

// Integer constants up to this size are an op's settings, such as its strides or its padding.
constexpr int64_t kLongestSetting = 16;

bool is_weight(const ir::Constant& constant) {
  if (constant.dtype() == DType::string || constant.shape().rank() == 0) return false;
  const bool could_be_setting =
      constant.dtype() == DType::int32 || constant.dtype() == DType::boolean;
  return !could_be_setting || constant.shape().count() > kLongestSetting;
}

class Census {
 public:
  explicit Census(const backend::Backend& backend) : backend_(backend) {}

  void add(const ir::Model& model) {
    if (const auto* program = std::get_if<ir::Program>(&model.body)) {
      for (const ir::Function& function : program->functions) add(function);
    } else if (const auto* pipeline = std::get_if<ir::Pipeline>(&model.body)) {
      for (const ir::Model& stage : pipeline->stages) add(stage);
    } else if (const auto* linked = std::get_if<ir::LinkedModel>(&model.body)) {
      add(*linked->target);
    } else if (const auto* foreign = std::get_if<ir::ForeignModel>(&model.body)) {
      unsupported_.insert(foreign->obstacle.empty() ? foreign->kind : foreign->obstacle);
    }
  }

  void report(Inspection& inspection) const {
    inspection.ops = ops_;
    inspection.unsupported.assign(unsupported_.begin(), unsupported_.end());
    for (const auto& [key, group] : weights_) inspection.weights.push_back(group);
    std::stable_sort(inspection.weights.begin(), inspection.weights.end(),
                     [](const WeightGroup& a, const WeightGroup& b) { return a.bytes > b.bytes; });
  }

 private:
  void add(const ir::Function& function) {
    for (const std::string& type : runtime::unsupported_ops(function, backend_))
      unsupported_.insert(type);
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (op.is_const()) return;
      ++ops_[op.type];
      if (op.type == "classify") return;  // Its constant is the labels.
      const std::string_view form = ops::traits_of(op).compression;
      const std::string_view compression = form.empty() ? "dense" : form;
      for (const ir::Argument& argument : op.inputs) {
        for (const ir::ValueId value : argument.values) {
          if (const auto& constant = function[value].constant) add(*constant, compression);
        }
      }
    });
  }

  void add(const ir::Constant& constant, std::string_view compression) {
    if (!is_weight(constant) || !counted_.insert(constant.identity()).second) return;
    WeightGroup& group = weights_[{compression, constant.dtype()}];
    group.compression = compression;
    group.dtype = constant.dtype();
    group.tensors += 1;
    group.bytes += byte_size(constant.dtype(), constant.shape().count());
  }

  const backend::Backend& backend_;
  std::map<std::string, int64_t> ops_;
  std::map<std::pair<std::string_view, DType>, WeightGroup> weights_;
  std::set<const void*> counted_;
  std::set<std::string> unsupported_;
};

}  // namespace

void take_census(std::span<const ir::Model* const> models, const backend::Backend& backend,
                 Inspection& inspection) {
  Census census(backend);
  for (const ir::Model* model : models) census.add(*model);
  census.report(inspection);
}

}  // namespace russet::analysis
