#include "optimize/weights/decisions.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/heartbeat.h"
#include "ops/storage.h"
#include "optimize/recipe/outcomes.h"
#include "optimize/weights/computed_tables.h"

namespace russet::optimize {
namespace {

/// Leaves out all that has no effect, so that ops which want the same get equal schemes. Nothing if
/// the axis to group is not one of the weight's.
std::optional<WeightScheme> scheme_for(const WeightRecipe& recipe, const ops::WeightSite& site,
                                       int rank) {
  WeightScheme scheme = {
      {site.output_axis, site.input_axis}, recipe.pruning, recipe.palette, recipe.linear};
  const bool has_groups = scheme.palette.group_size != 0;
  if (const std::optional<int> axis = std::exchange(scheme.palette.group_axis, {});
      axis && has_groups) {
    if (*axis < -rank || *axis >= rank) return std::nullopt;
    const int output = (*axis + rank) % rank;
    scheme.axes = {output, output == site.input_axis ? site.output_axis : site.input_axis};
  }
  const bool has_channel_scales =
      scheme.palette.channel_scales.value_or(false) ||
      (scheme.linear && scheme.linear->granularity != Granularity::tensor);
  const bool has_pattern = scheme.pruning.m != 0 || scheme.pruning.block != 1;
  const bool may_use_gptq = recipe.gptq || (scheme.linear && bit_width(scheme.linear->codes) < 8);
  if (!has_groups && !has_channel_scales && !has_pattern && !may_use_gptq) scheme.axes = {};
  return scheme;
}

/// Decides on one weight, from all the sites that use it.
WeightDecision decide(const ir::Function& function, const ir::UseDef& uses,
                      const std::vector<ops::WeightSite>& sites, const Recipe& recipe) {
  const ir::ValueId weight = sites[0].weight;
  const auto skip = [&](std::string_view reason) {
    return WeightDecision{.sites = sites, .skipped_because = reason};
  };
  const ir::Operation* definition = uses.producer(weight);
  if (definition == nullptr || !definition->is_const()) {
    const bool compressed = definition != nullptr && ops::is_stored(function, uses, weight);
    return skip(compressed ? kAlreadyCompressed : "not a stored constant");
  }

  const ir::Type& type = function[weight].type;
  std::set<WeightScheme> schemes;
  bool matters = false;
  bool gptq = false;
  for (const ops::WeightSite& site : sites) {
    const WeightRecipe& chosen = for_weight(recipe.weights, function, uses, weight, *site.op);
    if (!chosen.compresses()) return skip(kSkippedBySettings);
    const std::optional<WeightScheme> scheme = scheme_for(chosen, site, type.shape.rank());
    if (!scheme) return skip("it lacks the axis to group");
    schemes.insert(*scheme);
    const bool has_integer_input = ops::is_dequantized(uses, site.op->input("x"));
    matters |= type.shape.count() > (has_integer_input ? 0 : chosen.threshold);
    gptq |= chosen.gptq;
  }
  if (schemes.size() > 1) return skip("shared by ops that need different axes or settings");
  if (uses.is_returned(weight) || uses.consumers(weight).size() > sites.size()) {
    return skip("also used as something other than a weight");
  }
  if (!matters) return skip("too small to matter");
  if (type.dtype == DType::fp64) return skip("in fp64");
  const bool is_named = find_by_name(recipe.weights, function, *definition) != nullptr ||
                        find_by_name(recipe.weights, function, *sites[0].op) != nullptr;
  if (!is_named && std::ranges::all_of(sites, &ops::WeightSite::is_table) &&
      is_computed_table(function[weight].constant.value(), sites[0].output_axis)) {
    return skip("not learned: a mask, or a table of sines");
  }
  return {.sites = sites, .scheme = *schemes.begin(), .gptq = gptq};
}

}  // namespace

std::vector<WeightDecision> decide_weights(const ir::Function& function, const ir::UseDef& uses,
                                           const Recipe& recipe) {
  std::map<ir::ValueId, std::vector<ops::WeightSite>> sites_by_weight;
  for (const ops::WeightSite& site : ops::find_weight_sites(function, uses)) {
    sites_by_weight[site.weight].push_back(site);
  }
  std::vector<WeightDecision> decisions;
  decisions.reserve(sites_by_weight.size());
  for (const auto& [weight, sites] : sites_by_weight) {
    Heartbeat::beat();
    decisions.push_back(decide(function, uses, sites, recipe));
  }
  return decisions;
}

}  // namespace russet::optimize
