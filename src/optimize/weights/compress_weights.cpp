#include "optimize/weights/compress_weights.h"

#include <set>
#include <vector>

#include "base/report_progress.h"
#include "ops/storage.h"
#include "ops/weight_sites.h"
#include "optimize/weights/weight_ops.h"

namespace russet::optimize {
namespace {

constexpr std::string_view kAlreadyCompressed = "already compressed";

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
      scheme.linear && scheme.linear->granularity != Granularity::tensor;
  const bool has_pattern = scheme.pruning.m != 0 || scheme.pruning.block != 1;
  const bool may_use_gptq = scheme.linear && bit_width(scheme.linear->codes) < 8;
  if (!has_groups && !has_channel_scales && !has_pattern && !may_use_gptq) scheme.axes = {};
  return scheme;
}

struct Decision {
  /// Set if the weight is to be compressed.
  std::optional<WeightScheme> scheme;
  bool gptq = false;
  std::string_view skipped_because;
};

/// Decides on one weight, from all the sites that use it.
Decision decide(const ir::Function& function, const ir::UseDef& uses,
                const std::vector<ops::WeightSite>& sites, const Recipe& recipe) {
  const ir::ValueId weight = sites[0].weight;
  const auto skip = [](std::string_view reason) { return Decision{.skipped_because = reason}; };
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
  return {.scheme = *schemes.begin(), .gptq = gptq};
}

using Replacements = std::map<ir::ValueId, const CompressedWeight*>;

/// The new ops define the values that the constants did, so no reader changes.
void replace_constants(ops::Builder& builder, ir::Block& block, const Replacements& replacements) {
  for (ir::Operation& op : std::exchange(block.operations, {})) {
    for (ir::Block& nested : op.blocks) replace_constants(builder, nested, replacements);
    builder.append_to(block.operations);
    const auto found = op.is_const() ? replacements.find(op.outputs[0]) : replacements.end();
    if (found == replacements.end()) {
      builder.append(std::move(op));
    } else {
      append_weight(builder, std::move(op), *found->second);
    }
  }
}

}  // namespace

void WeightCompressor::compress(ir::Function& function, const Recorder& recorder) {
  const ir::UseDef uses(function);
  std::map<ir::ValueId, std::vector<ops::WeightSite>> sites_by_weight;
  for (const ops::WeightSite& site : ops::find_weight_sites(function, uses)) {
    sites_by_weight[site.weight].push_back(site);
  }

  Replacements replacements;
  Progress progress{"reading weights", 0, std::ssize(sites_by_weight)};
  for (const auto& [weight, sites] : sites_by_weight) {
    report_progress(progress_, progress);
    ++progress.done;
    const Decision decision = decide(function, uses, sites, recipe_);
    if (!decision.scheme) {
      const bool is_done = decision.skipped_because == kAlreadyCompressed &&
                           ops::is_eight_bit_weight(function, uses, weight);
      const auto status = is_done ? Outcome::Status::already_done : Outcome::Status::skipped;
      for (const ops::WeightSite& site : sites)
        recorder.add(*site.op, Step::weights, status, decision.skipped_because);
      continue;
    }

    const Encoded& encoded =
        encode(function[weight].constant.value(), *decision.scheme, decision.gptq);
    const std::optional<CompressedWeight>& compressed = encoded.result.weight;
    if (compressed) replacements[weight] = &*compressed;
    for (const ops::WeightSite& site : sites) {
      if (!compressed) {
        recorder.skipped(*site.op, Step::weights, encoded.result.skipped_because);
        continue;
      }
      recorder.done(*site.op, Step::weights, compressed->description);
      if (decision.gptq && !encoded.has_hessian) {
        recorder.skipped(*site.op, Step::gptq,
                         site.summed_axis
                             ? "its inputs were never seen, were all zero or were not finite"
                             : "its weight does not multiply whole input vectors");
      }
    }
  }

  ops::Builder builder(function);
  replace_constants(builder, function.body, replacements);
}

const WeightCompressor::Encoded& WeightCompressor::encode(const ir::Constant& weight,
                                                          const WeightScheme& scheme,
                                                          bool wants_gptq) {
  const auto [entry, is_new] = encoded_.try_emplace({weight.identity(), scheme}, Encoded{weight});
  Encoded& encoded = entry->second;
  if (!is_new) return encoded;
  std::optional<Hessian> hessian = wants_gptq ? hessian_of_(weight) : std::nullopt;
  // Another function may have read the same weight along another axis.
  if (hessian && hessian->size() != weight.shape()[scheme.axes.input]) hessian.reset();
  encoded.has_hessian = hessian.has_value();
  encoded.result = encoder_.encode(weight, scheme, hessian);
  return encoded;
}

}  // namespace russet::optimize
