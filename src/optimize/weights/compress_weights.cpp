#include "optimize/weights/compress_weights.h"

#include <vector>

#include "base/report_progress.h"
#include "ops/storage.h"
#include "optimize/weights/decisions.h"
#include "optimize/weights/weight_ops.h"

namespace russet::optimize {
namespace {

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
  const std::vector<WeightDecision> decisions = decide_weights(function, uses, recipe_);
  Replacements replacements;
  Progress progress{"reading weights", 0, std::ssize(decisions)};
  for (const WeightDecision& decision : decisions) {
    report_progress(progress_, progress);
    ++progress.done;
    const ir::ValueId weight = decision.weight();
    const std::vector<ops::WeightSite>& sites = decision.sites;
    if (!decision.scheme) {
      const bool is_done = decision.skipped_because == kAlreadyCompressed &&
                           ops::is_eight_bit_weight(function, uses, weight);
      const auto status = is_done ? Outcome::Status::already_done : Outcome::Status::skipped;
      for (const ops::WeightSite& site : sites)
        recorder.add(*site.op, Step::weights, status, decision.skipped_because);
      continue;
    }

    const EncodedWeight& encoded =
        encode(function[weight].constant.value(), *decision.scheme, decision.gptq);
    const std::optional<CompressedWeight>& compressed = encoded.result.weight;
    if (compressed) replacements[weight] = &*compressed;
    for (const ops::WeightSite& site : sites) {
      if (!compressed) {
        recorder.skipped(*site.op, Step::weights, encoded.result.skipped_because);
        continue;
      }
      recorder.done(*site.op, Step::weights, compressed->description,
                    site.is_table ? std::nullopt : compressed->snr);
      // A table has no inputs to be fitted to, which surprises only those who named GPTQ.
      if (decision.gptq && !encoded.uncalibrated_because.empty() &&
          (!site.is_table || recipe_.has(Step::gptq))) {
        const bool is_unfit = recipe_.has(Step::gptq) && !site.summed_axis;
        recorder.skipped(*site.op, Step::gptq,
                         is_unfit ? kNoWholeVectors : encoded.uncalibrated_because);
      }
    }
  }

  ops::Builder builder(function);
  replace_constants(builder, function.body, replacements);
}

const EncodedWeight& WeightCompressor::encode(const ir::Constant& weight,
                                              const WeightScheme& scheme, bool wants_gptq) {
  const auto [entry, is_new] =
      encoded_.try_emplace({weight.identity(), scheme}, EncodedWeight{weight});
  EncodedWeight& encoded = entry->second;
  if (!is_new) return encoded;
  std::optional<Hessian> hessian = wants_gptq ? hessian_of_(weight) : std::nullopt;
  // Another function may have read the same weight along another axis.
  if (hessian && hessian->size() != weight.shape()[scheme.axes.input]) hessian.reset();
  if (!hessian) encoded.uncalibrated_because = kNoInputsSeen;
  encoded.result = encoder_.encode(weight, scheme, hessian);
  return encoded;
}

}  // namespace russet::optimize
