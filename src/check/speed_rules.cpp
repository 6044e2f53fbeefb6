// Work that leaves the Neural Engine. No rewrite is safe: each would change results or interfaces.

#include "check/rule.h"

namespace russet::rules {
namespace {

using enum Confidence;

MaybeMatch fp32_compute(const Site& site) {
  const bool heavy = site.is({"conv", "conv_transpose", "linear", "matmul", "einsum",
                              "scaled_dot_product_attention", "rnn", "gru", "lstm"});
  if (!heavy || site.result().dtype != DType::fp32) return {};
  return Match{high, "it computes in fp32, and the Neural Engine only in fp16"};
}

Matches shape_range(const Stage& stage) {
  return match_features(stage, &Interface::inputs, high, [](const FeatureDescription& input) {
    return has_shape_range(input)
               ? "has a range of shapes, and the Neural Engine runs at most the default one"
               : "";
  });
}

/// Whether any op computes with the value, other than to change its type.
bool is_computed_with(const ir::UseDef& uses, ir::ValueId value) {
  std::vector<ir::ValueId> copies = {value};
  for (size_t i = 0; i < copies.size(); ++i) {
    for (const ir::Operation* op : uses.consumers(copies[i])) {
      if (op->type != "cast" && op->type != "identity") return true;
      copies.insert(copies.end(), op->outputs.begin(), op->outputs.end());
    }
  }
  return false;
}

MaybeMatch topk_indices(const Site& site) {
  if (!site.is({"topk"}) || site.op().outputs.size() < 2) return {};
  if (!is_computed_with(site.graph.uses, site.output(1))) return {};
  return Match{medium, "it and the ops that use its indices have been seen to run on the CPU"};
}

MaybeMatch block_scales(const Site& site) {
  if (!has_block_scales(site)) return {};
  return Match{medium,
               "it has a scale for each block, and the Neural Engine prefers one a channel"};
}

constexpr Rule kSpeedRules[] = {
    {"fp32-compute", kSlow, "convert the model to fp16, and check it on samples", fp32_compute},
    {.id = "shape-range",
     .severity = kSlow,
     .remedy = "enumerate the shapes, or make a function for each",
     .match_stage = shape_range},
    {"topk-indices", kSlow, "move the selection to the end of the model", topk_indices},
    {"block-scales", kSlow, "use one scale for each channel, or aim at the GPU", block_scales},
};

}  // namespace

std::span<const Rule> speed_rules() { return kSpeedRules; }

}  // namespace russet::rules
