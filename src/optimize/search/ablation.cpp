#include "optimize/search/ablation.h"

#include <cmath>
#include <set>

#include "analysis/accuracy.h"
#include "base/report_progress.h"
#include "ir/stages.h"
#include "ops/storage.h"
#include "optimize/activations/activation_sites.h"

namespace russet::optimize {
namespace {

/// Every op reads unrounded values, but for those that go into or come out of the named op.
ir::Model rounding_only(ir::Model model, const std::string& name) {
  ir::edit_each_function(model, [&](const std::string&, ir::Function& function) {
    const ir::Function before = function;
    const ir::UseDef uses(before);
    std::set<ir::ValueId> rounded;
    ir::for_each_op(before.body, [&](const ir::Operation& op) {
      if (op.outputs.empty() || name_of(before, op) != name) return;
      ir::for_each_use(op,
                       [&](auto input) { rounded.insert(ops::before_quantization(uses, input)); });
      rounded.insert(result_of(uses, op));
    });
    ir::edit_each_op(function.body, [&](ir::Operation& op) {
      for (ir::Argument& argument : op.inputs) {
        for (ir::ValueId& value : argument.values) {
          const ir::ValueId unrounded = ops::before_quantization(uses, value);
          if (!rounded.contains(unrounded)) value = unrounded;
        }
      }
    });
    ir::remove_dead_ops(function);
  });
  return model;
}

}  // namespace

OpNoise harm_to_outputs(const ir::Model& quantized, const OpNames& names,
                        std::span<const Sample> samples, const runtime::SessionOptions& session,
                        const ProgressCallback& progress) {
  runtime::SessionOptions unrounded = session;
  unrounded.precision = Precision::fp32;
  const std::vector<analysis::Reference> references =
      analysis::run_references(rounding_only(quantized, {}), unrounded, samples, progress);
  OpNoise harms;
  for (const std::string& name : names) {
    report_progress(progress, {"measuring harm", std::ssize(harms), std::ssize(names)});
    double& harm = harms[name];
    for (const OutputAccuracy& output :
         analysis::measure_accuracy(rounding_only(quantized, name), unrounded, references, {})) {
      if (output.median_snr) harm += std::pow(10, -*output.median_snr / 10);
    }
  }
  return harms;
}

}  // namespace russet::optimize
