#include <algorithm>

#include "analysis/calibration.h"
#include "api/backends.h"
#include "api/checked_output.h"
#include "base/heartbeat.h"
#include "base/report_progress.h"
#include "base/staged_output.h"
#include "check/agreement.h"
#include "check/blind_spots.h"
#include "check/repair.h"
#include "data/inputs.h"
#include "data/made_up.h"
#include "formats/model_file.h"
#include "formats/neural_network/upgrade.h"

namespace russet {
namespace {

constexpr size_t kSamplesToCompare = 16;

std::vector<Sample> read_all(SampleSource& source, const Interface& interface) {
  source.prepare(interface);
  std::vector<Sample> samples;
  while (const std::optional<Sample> sample = source.next()) {
    samples.push_back(analysis::owning_copy(*sample));
  }
  if (samples.empty()) fail(ErrorCode::bad_data, "there are no samples");
  return samples;
}

void compare(const ir::Model& original, const ir::Model& written,
             const rules::RepairOptions& options, FixReport& report) {
  std::span<const Sample> samples = options.samples;
  samples = samples.first(std::min(samples.size(), kSamplesToCompare));
  std::vector<Sample> made_up;
  try {
    if (samples.empty()) samples = made_up = data::made_up_samples(written.description);
  } catch (const Error& error) {
    report.not_compared_because = error.message();
    return;
  }
  const rules::Agreement agreement =
      rules::require_agreement(original, written, samples, options.model, options.progress);
  report.samples_compared = agreement.samples;
  if (agreement.samples == 0) report.not_compared_because = agreement.skipped_because;
}

}  // namespace

FixReport fix(const std::string& model, SampleSource* samples, const std::string& output,
              const FixOptions& options) {
  FixOptions chosen = options;
  const Heartbeat heartbeat(chosen.check.progress);
  const CheckOptions& common = chosen.check;
  const rules::Checker checker(common);
  check_package_output(output, model, samples);
  StagedOutput staged(output, StagedOutput::Kind::folder, chosen.force);

  const ir::Model original = formats::read_model(model, common.function, common.progress);
  const Interface interface =
      at_place({.file = model}, [&] { return original.description.interface_of(common.function); });
  const std::vector<Sample> kept =
      samples != nullptr ? read_all(*samples, interface) : std::vector<Sample>();
  const rules::RepairOptions repair{
      chosen.min_confidence, kept,
      api::open_backend(
          {.threads = common.threads, .function = common.function, .device = common.device}),
      common.progress};

  FixReport report;
  at_place({.file = model}, [&] {
    ir::Model repaired = as_written(original);
    std::vector<Sample> renamed = kept;
    for (Sample& sample : renamed) {
      data::follow_renamed_inputs(sample.inputs, repaired.description.interfaces[0]);
    }
    rules::RepairOptions on_renamed = repair;
    on_renamed.samples = renamed;
    report = rules::repair(repaired, checker, on_renamed);
    write_checked_package(std::move(repaired), staged.path(), common.progress,
                          Violations::may_inherit);
    const ir::Model written = read_back(staged.path(), original.description);
    if (!report.changed.empty()) compare(original, written, repair, report);
    report.not_checked = rules::blind_spots(written, *repair.model.backend);
    report.upgrade_notes = formats::upgrade_notes(original);
  });
  report.passed = report.not_checked.empty() || !common.fail_on;
  for (const Repair& left : report.remaining) report.passed &= rules::passes(left.finding, common);
  report_progress(common.progress, {.stage = "saving"});
  staged.publish();
  return report;
}

}  // namespace russet
