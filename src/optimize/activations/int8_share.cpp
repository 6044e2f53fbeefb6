#include "optimize/activations/int8_share.h"

#include <algorithm>

#include "ir/stages.h"
#include "ops/storage.h"
#include "ops/traits.h"
#include "ops/weight_sites.h"
#include "optimize/activations/activation_sites.h"
#include "optimize/recipe/outcomes.h"

namespace russet::optimize {
namespace {

std::optional<double> fixed_count(const ir::Type& type) {
  if (!type.ranked || !type.shape.is_fixed()) return std::nullopt;
  return static_cast<double>(type.shape.count());
}

/// The weights that multiply a float input.
std::vector<ops::WeightSite> find_products(const ir::Function& function, const ir::UseDef& uses) {
  std::vector<ops::WeightSite> sites = ops::find_weight_sites(function, uses);
  std::erase_if(sites, [&](const ops::WeightSite& site) {
    return !site.input || !function[*site.input].type.is_float_tensor() ||
           fixed_count(function[site.weight].type).value_or(0) == 0;
  });
  return sites;
}

double multiply_adds(const ir::Function& function, const ops::WeightSite& site,
                     double input_elements) {
  const ops::Scope scope(function);
  const int64_t outputs = function[site.weight].type.shape[site.output_axis];
  return ops::traits_of(*site.op).multiply_adds(ops::Call(scope, *site.op), outputs,
                                                input_elements);
}

bool is_in_pattern(const ir::Function& function, const ir::UseDef& uses,
                   const ops::WeightSite& product) {
  const ir::ValueId result = result_of(uses, *product.op);
  const auto quantizes = [](const ir::Operation* reader) { return reader->type == "quantize"; };
  return ops::is_dequantized(uses, *product.input) &&
         ops::is_eight_bit_weight(function, uses, product.weight) &&
         (is_only_returned(uses, result) || std::ranges::all_of(uses.consumers(result), quantizes));
}

}  // namespace

std::set<ir::ValueId> sizes_to_watch(const ir::Function& function) {
  const ir::UseDef uses(function);
  std::set<ir::ValueId> values;
  for (const ops::WeightSite& product : find_products(function, uses)) {
    const ir::ValueId input = ops::before_quantization(uses, *product.input);
    if (!fixed_count(function[input].type)) values.insert(input);
  }
  return values;
}

Int8Share int8_share(const ir::Model& model, const analysis::Statistics& statistics) {
  double all = 0;
  double integer = 0;
  Int8Share share;
  ir::for_each_function(model, [&](const std::string& label, const ir::Function& function) {
    const ir::UseDef uses(function);
    const auto seen = statistics.find(label);
    for (const ops::WeightSite& product : find_products(function, uses)) {
      const ir::ValueId input = ops::before_quantization(uses, *product.input);
      std::optional<double> elements = fixed_count(function[input].type);
      if (!elements && seen != statistics.end() && seen->second.contains(input)) {
        const analysis::TensorStatistics& sizes = seen->second.at(input);
        elements = static_cast<double>(sizes.elements) / static_cast<double>(sizes.observations);
      }
      if (!elements) continue;
      const double work = multiply_adds(function, product, *elements);
      all += work;
      if (!is_in_pattern(function, uses, product)) continue;
      integer += work;
      share.by_op[name_of(function, *product.op)] += work;
    }
  });
  if (all == 0) return {};
  share.multiply_adds = all;
  share.whole = integer / all;
  for (auto& [name, work] : share.by_op) work /= all;
  return share;
}

int64_t count_zero_points(const ir::Model& model) {
  int64_t count = 0;
  ir::for_each_function(model, [&](const std::string&, const ir::Function& function) {
    ir::for_each_op(function.body, [&](const ir::Operation& op) {
      if (op.type == "quantize" && op.find("zero_point") != nullptr) ++count;
    });
  });
  return count;
}

}  // namespace russet::optimize
