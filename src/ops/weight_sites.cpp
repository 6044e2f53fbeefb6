#include "ops/weight_sites.h"

#include "ops/storage.h"
#include "ops/traits.h"

namespace russet::ops {

std::vector<WeightSite> find_weight_sites(const ir::Function& function, const ir::UseDef& uses) {
  const Scope scope(function);
  std::vector<WeightSite> sites;
  ir::for_each_op(function.body, [&](const ir::Operation& op) {
    const auto weights_of = traits_of(op).weights;
    if (weights_of == nullptr || op.outputs.empty()) return;
    for (const WeightParameter& parameter : weights_of(Call(scope, op))) {
      if (op.find(parameter.name) == nullptr) continue;
      const ir::ValueId weight = op.input(parameter.name);
      const ir::Type& type = function[weight].type;
      const int rank = type.shape.rank();
      if (!type.is_float_tensor() || rank < 2) continue;
      if (parameter.only_if_stored && !is_stored(function, uses, weight)) continue;

      const int output = normalize_axis(parameter.output_axis, rank);
      const int first = normalize_axis(parameter.first_axis, rank);
      WeightSite& site =
          sites.emplace_back(WeightSite{&op, weight, output, output == first ? first + 1 : first});
      if (!parameter.input.empty()) site.input = op.input(parameter.input);
      site.summed_axis = parameter.summed_axis;
      site.is_table = parameter.only_if_stored && parameter.input.empty();
    }
  });
  return sites;
}

}  // namespace russet::ops
