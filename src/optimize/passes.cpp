#include "optimize/passes.h"

#include "base/fail.h"
#include "ir/stages.h"
#include "optimize/activations/bias_correction.h"
#include "optimize/activations/equalization.h"
#include "optimize/activations/int8_share.h"
#include "optimize/activations/loud_channels.h"
#include "optimize/activations/open_results.h"
#include "optimize/activations/quantize_activations.h"
#include "optimize/precision/to_fp16.h"
#include "optimize/upgrade/raise_opset.h"
#include "optimize/weights/compress_weights.h"
#include "optimize/weights/decompress.h"

namespace russet::optimize {
namespace {

/// Hessians are gathered on the original model. Those of rescaled weights follow from the scales.
std::optional<Hessian> hessian_after(const Rescaled& rescaled, const Hessians& hessians,
                                     const ir::Constant& weight) {
  const auto found = rescaled.weights.find(weight.identity());
  if (found == rescaled.weights.end()) return hessians.of(weight);
  std::optional<Hessian> hessian = hessians.of(found->second.original);
  if (hessian) hessian->divisors = found->second.input_divisors;
  return hessian;
}

}  // namespace

Rewritten run_passes(ir::Model model, Recipe recipe, Evidence evidence, backend::Backend& backend,
                     const ProgressCallback& progress) {
  return at_place({.file = model.path}, [&] {
    model.files.check_unchanged();
    analysis::Statistics& statistics = evidence.statistics;
    if (recipe.has(Step::activations) && recipe.methods.closes_layers && !recipe.open_results) {
      recipe.open_results = results_to_leave_open(drowned_results(model, statistics, recipe));
    }
    Rewritten result;
    const Rescaled rescaled =
        equalize(model, statistics, recipe, backend.pool(), progress, result.outcomes);
    if (evidence.hessians != nullptr) result.equalized = model;
    result.model = std::move(model);

    const auto hessian_of = [&](const ir::Constant& weight) {
      return evidence.hessians != nullptr ? hessian_after(rescaled, *evidence.hessians, weight)
                                          : std::nullopt;
    };
    WeightCompressor weights(recipe, hessian_of, std::move(evidence.fitted), backend.pool(),
                             progress);
    ir::edit_each_function(result.model, [&](const std::string& label, ir::Function& function) {
      const Recorder recorder(label, function, result.outcomes);

      at_place({.function = label}, [&] {
        if (recipe.has(Step::decompress)) decompress(function, recipe, backend, recorder);
        if (recipe.has(Step::fp16)) convert_to_fp16(function, recipe, backend.pool(), recorder);
        if (recipe.has(Step::activations)) {
          quantize_activations(function, statistics.at(label), recipe, recorder);
        }
        if (const auto restored = rescaled.restored.find(label);
            restored != rescaled.restored.end()) {
          bypass_loud_channels(function, restored->second);
        }
        if (recipe.has(Step::weights)) weights.compress(function, recorder);
      });
    });
    raise_opset_as_needed(result.model);
    if (recipe.has(Step::correct_bias)) {
      correct_biases(result.equalized, result.model, statistics, recipe.methods, result.outcomes);
    }
    rename_rescaled(result.model, rescaled);
    rename_rescaled(result.equalized, rescaled);
    result.int8_share = int8_share(result.model, statistics);
    result.zero_points = count_zero_points(result.model);
    result.added_muls = rescaled.added_muls;
    return result;
  });
}

}  // namespace russet::optimize
