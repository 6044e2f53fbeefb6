#include "api/network_upgrade.h"

#include "analysis/accuracy.h"
#include "analysis/verdict.h"
#include "check/repair.h"
#include "formats/neural_network/upgrade.h"
#include "ir/stages.h"
#include "optimize/precision/to_fp16.h"
#include "optimize/upgrade/raise_opset.h"

namespace russet::api {
namespace {

/// Well above what eight bits leave, so that fp16 adds little to the loss.
constexpr double kLeastSnr = 40;

ir::Model in_fp16(ir::Model model, ThreadPool& pool) {
  const optimize::Recipe recipe{.steps = {optimize::Step::fp16}, .fp16 = {true}};
  optimize::Outcomes unreported;
  ir::edit_each_stage(model, [&](const std::string& label, ir::Model& stage) {
    if (stage.lowered_from.empty()) return;
    ir::Function& function = std::get<ir::Program>(stage.body).functions[0];
    optimize::convert_to_fp16(function, recipe, pool, {label, function, unreported});
  });
  optimize::raise_opset_as_needed(model);
  return model;
}

rules::Checker overflow_checker() {
  CheckOptions options;
  for (const rules::Rule* rule : rules::all_rules()) {
    if (rule->id != rules::kOverflowRule) options.silence.emplace_back(rule->id);
  }
  return rules::Checker(options);
}

}  // namespace

ir::Model upgrade_networks(const ir::Model& model, std::span<const Sample> samples,
                           const runtime::SessionOptions& session, const ProgressCallback& progress,
                           std::vector<std::string>& cautions) {
  if (!formats::holds_lowered(model)) return model;
  for (std::string& note : formats::upgrade_notes(model)) cautions.push_back(std::move(note));
  const auto stay_in_fp32 = [&](const std::string& reason) {
    cautions.push_back("the result computes in fp32, and so leaves the Neural Engine: " + reason);
    return model;
  };
  if (samples.empty()) return stay_in_fp32("trying fp16 needs samples, and no saved statistics");

  ir::Model halved = in_fp16(model, session.backend->pool());
  const FixReport widened =
      rules::repair(halved, overflow_checker(), {Confidence::medium, samples, session, progress});
  runtime::SessionOptions strict = session;
  strict.precision = Precision::strict;
  const std::vector<OutputAccuracy> outputs = analysis::measure_accuracy(
      halved, strict, analysis::run_references(model, session, samples, progress), progress);
  if (const double snr = analysis::lowest_snr(outputs).value_or(kLeastSnr); snr < kLeastSnr) {
    return stay_in_fp32(fmt::format("fp16 gave an SNR of {:.1f} dB", snr));
  }
  if (!widened.changed.empty()) {
    cautions.emplace_back(
        "some ops overflow in fp16, so they stay in fp32 and leave the Neural Engine");
  }
  return halved;
}

}  // namespace russet::api
